#pragma once

#include <algorithm>
#include <vector>

#include "nn/backend.h"

namespace rollick {

/// Inputs whose values can wait until there are enough for a batch.
class PendingValues {
 public:
  /// A batch has at most `most` rows.
  PendingValues(std::size_t columns, std::size_t most)
      : columns_(columns), most_(most), inputs_(most * padded(columns) + vector_floats), values_(1, most) {
    places_.reserve(most);
  }

  bool empty() const { return places_.empty(); }

  /// The input's value will be written to `place`.
  void add(const float* input, float& place) {
    const std::size_t first = places_.size() * padded(columns_);
    inputs_.resize(std::max(inputs_.size(), first + padded(columns_) + vector_floats));
    std::copy_n(input, columns_, &inputs_[first]);
    places_.push_back(&place);
  }

  ConstMatrixView next_batch() const {
    const std::size_t rows = std::min(places_.size(), most_);
    return {&inputs_[(places_.size() - rows) * padded(columns_)], rows, columns_, padded(columns_)};
  }

  /// Writes the values of `next_batch`, and forgets those inputs.
  void run_batch(Inference& critic) {
    const ConstMatrixView batch = next_batch();
    critic.run(batch, values_.view().left(batch.rows));
    for (std::size_t row = batch.rows; row-- > 0; places_.pop_back()) *places_.back() = values_[0][row];
  }

 private:
  std::size_t columns_;
  std::size_t most_;
  Buffer<float> inputs_;
  Matrix values_;
  std::vector<float*> places_;
};

}  // namespace rollick
