#include "batch.h"

#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "rollick/error.h"

namespace rollick::libtorch {

void Batch::take_items(const Platform& platform, const Items& items) {
  if (size(items.rows) != input.size(0))
    throw Error(
        "this policy chooses among actions that its env lists at each step, so it cannot act on an observation alone");
  std::size_t most = 0;
  for (std::size_t row = 0; row < items.rows; ++row) most = std::max(most, items.of_row(row).count);
  std::vector<std::int64_t> flat;
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> all;
  for (std::size_t row = 0; row < items.rows; ++row) {
    for (std::size_t i = 0; i < items.of_row(row).count; ++i) {
      const std::span bag = items.bag(flat.size());
      flat.push_back(size(row * most + i));
      starts.push_back(size(all.size()));
      all.insert(all.end(), bag.begin(), bag.end());
    }
  }
  item_places = platform.put(at::tensor(flat));
  token_starts = platform.put(at::tensor(starts));
  tokens = platform.put(at::tensor(all));
  item_mask = platform.put(at::zeros({size(items.rows * most)}, at::kBool).index_fill(0, at::tensor(flat), true))
                  .view({input.size(0), -1});
}

void Batch::take_sequences(const Platform& platform, const Sequences& sequences) {
  if (sequences.steps.size() < 2) return;
  std::vector<std::int64_t> place_of(sequences.order.size());
  std::vector<std::int64_t> parent_of(sequences.order.size());
  for (const Range step : sequences.steps) {
    for (std::size_t i = step.first; i < step.end(); ++i) {
      place_of[sequences.order[i]] = size(i);
      if (step.first > 0) parent_of[i] = place_of[sequences.order[i] - 1] - (size(step.first) - step_rows.back());
    }
    step_rows.push_back(size(step.count));
  }
  order = platform.put(at::tensor(std::vector<std::int64_t>(sequences.order.begin(), sequences.order.end())));
  places = platform.put(at::tensor(place_of));
  parents = platform.put(at::tensor(parent_of));
}

}  // namespace rollick::libtorch
