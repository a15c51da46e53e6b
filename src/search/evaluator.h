#pragma once

#include <memory>
#include <span>

#include "nn/backend.h"
#include "policy/policy.h"
#include "search/model.h"

namespace rollick {

/// Gives policies and values for a batch of positions, on one thread.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// `leaves` holds each row's legal moves. A row of `outputs` gets a logit for every move, then a value for each seat
  /// from the mover's on.
  virtual void run(ConstMatrixView observations, std::span<Leaf* const> leaves, MatrixView outputs) = 0;
};

/// `inference` gives the outputs "policy" and "value", the second `values` wide. If that is 1, it is the mover's, and
/// the other seats share its opposite.
std::unique_ptr<Evaluator> make_evaluator(std::unique_ptr<Inference> inference, std::size_t moves, std::size_t values,
                                          const Normalizer& normalizer = {});

std::unique_ptr<Evaluator> make_evaluator(const Policy& policy);

/// Makes a row of values from the mover's alone.
void share_opposite(std::span<float> values);

}  // namespace rollick
