#pragma once

#include "core/items.h"
#include "rollick/random.h"

namespace rollick {

/// Rows of 1 to `most` items. Some items have no token, and some repeat one.
inline ItemLists random_items(std::size_t rows, int most, int tokens, Random& random) {
  ItemLists lists;
  for (std::size_t row = 0; row < rows; ++row) {
    for (int items = 1 + random.below(most); items > 0; --items) {
      for (int left = random.below(5); left > 0; --left)
        lists.add_token(static_cast<std::size_t>(random.below(tokens)));
      lists.end_item();
    }
    lists.end_row();
  }
  return lists;
}

}  // namespace rollick
