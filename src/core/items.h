#pragma once

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace rollick {

/// The ragged part of some observations, in someone else's memory. A row has one or more *items*, of which its action
/// picks one, and an item is a bag of tokens.
struct Items {
  const std::uint32_t* row_starts = nullptr;   ///< [rows + 1], into `item_starts`.
  const std::uint32_t* item_starts = nullptr;  ///< Into `tokens`.
  const std::uint32_t* tokens = nullptr;
  std::size_t rows = 0;

  std::size_t count() const { return rows == 0 ? 0 : row_starts[rows] - row_starts[0]; }

  /// Items are numbered from the first row's first.
  Range of_row(std::size_t row) const {
    return {row_starts[row] - row_starts[0], row_starts[row + 1] - row_starts[row]};
  }
  std::span<const std::uint32_t> bag(std::size_t item) const {
    const std::uint32_t* start = item_starts + row_starts[0] + item;
    return {tokens + start[0], tokens + start[1]};
  }

  Items row_range(Range range) const { return {row_starts + range.first, item_starts, tokens, range.count}; }
};

/// Owns the rows that Items refers to, and keeps its memory when cleared.
class ItemLists {
 public:
  void clear() {
    row_starts_.resize(1);
    item_starts_.resize(1);
    tokens_.clear();
  }

  void add_token(std::size_t token) { tokens_.push_back(static_cast<std::uint32_t>(token)); }
  void end_item() { item_starts_.push_back(static_cast<std::uint32_t>(tokens_.size())); }
  void end_row() { row_starts_.push_back(static_cast<std::uint32_t>(item_starts_.size() - 1)); }

  void add_row(const Items& from, std::size_t row) {
    const std::uint32_t* first = from.item_starts + from.row_starts[row];
    const std::uint32_t* last = from.item_starts + from.row_starts[row + 1];
    const std::uint32_t shift = item_starts_.back() - *first;
    tokens_.insert(tokens_.end(), from.tokens + *first, from.tokens + *last);
    while (first != last) item_starts_.push_back(*++first + shift);
    end_row();
  }

  Items view() const { return {row_starts_.data(), item_starts_.data(), tokens_.data(), row_starts_.size() - 1}; }

 private:
  Buffer<std::uint32_t> row_starts_{0};
  Buffer<std::uint32_t> item_starts_{0};
  Buffer<std::uint32_t> tokens_;
};

}  // namespace rollick
