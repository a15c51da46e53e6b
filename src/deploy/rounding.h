#pragma once

// Measures how lower precision changes a network's values and actions.

#include <vector>

#include "core/items.h"
#include "policy/policy.h"

namespace rollick {

/// States as a network sees them.
struct CalibrationSet {
  Matrix inputs{};
  Matrix masks{};  ///< With no rows if every action is legal.
  ItemLists items{};
};

/// For each layer, the step to which an int8 graph rounds its value; or 0 if it stays a float. Empty for all zeros.
using ActivationSteps = std::vector<float>;

/// ActivationSteps that span the values for these inputs, for each hidden layer that a narrowed matrix multiplies.
ActivationSteps calibrate(const Network& network, ConstMatrixView inputs);

/// The logits and means of a `frozen` network, with a row for each state, or for each item.
Matrix policy_outputs(const Network& network, const CalibrationSet& samples, const ActivationSteps& steps = {});

/// The share of the states in which two such outputs give the same action. For a real number, that is within 1% of its
/// range, or within 0.02 if it has none.
double agreement(const Matrix& first, const Matrix& second, const Policy& policy, const CalibrationSet& samples);

}  // namespace rollick
