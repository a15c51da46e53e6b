#pragma once

#include "core/items.h"
#include "nn/network_spec.h"
#include "nn/sequences.h"
#include "platform.h"

namespace rollick::libtorch {

/// The input of one pass. Unless it has items or sequences, it is only `input`, and the pass can be captured.
struct Batch {
  /// Both are for inside a queue's `run`.
  void take_items(const Platform& platform, const Items& items);
  void take_sequences(const Platform& platform, const Sequences& sequences);

  Tensor input{};
  Tensor item_mask{};    ///< [rows, the most items in one]
  Tensor item_places{};  ///< Of each item, in that shape made flat.
  Tensor tokens{};
  Tensor token_starts{};

  /// With no order, no row follows another.
  Tensor order{};
  Tensor places{};   ///< Of each row in that order.
  Tensor parents{};  ///< For each in that order, the place of the row before it, within its own step.
  std::vector<std::int64_t> step_rows{};
};

}  // namespace rollick::libtorch
