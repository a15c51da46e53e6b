#pragma once

#include "core/items.h"
#include "nn/network_spec.h"
#include "nn/sequences.h"
#include "platform.h"

namespace rollick::libtorch {

/// The input of one pass. Unless it has items or sequences, it is only `input`, and the pass can be captured.
struct Batch {
  /// Call both inside a queue's `run`.
  void take_items(const Platform& platform, const Items& items);
  void take_sequences(const Platform& platform, const Sequences& sequences);

  Tensor input{};
  Tensor item_mask{};    ///< [rows, the most items in one]
  Tensor item_places{};  ///< Each item's index in the flattened mask.
  Tensor tokens{};
  Tensor token_starts{};

  /// Undefined if no row follows another.
  Tensor order{};
  Tensor places{};   ///< Each row's index in `order`.
  Tensor parents{};  ///< For each entry of `order`, the previous row's index within its own step.
  std::vector<std::int64_t> step_rows{};
};

}  // namespace rollick::libtorch
