#pragma once

// A policy as ONNX files. docs/onnx.md gives their inputs and outputs.

#include <string>

#include "deploy/rounding.h"
#include "policy/policy.h"

namespace rollick::onnx {

/// Throws InputError, starting with `source`, if the policy has no form in ONNX.
void check_exportable(const Policy& policy, const std::string& source);

/// The `frozen` network of `acting_graph`. Its first output is "policy".
Network acting_network(const Policy& policy);

/// From a raw observation to an action.
std::string acting_graph(const Policy& policy, const std::string& source, const ActivationSteps& steps);

/// MuZero's step from a latent and an event. For int8 it is calibrated on random events from `samples`.
std::string dynamics_graph(const Policy& policy, const WorldModel& model, const CalibrationSet& samples);

}  // namespace rollick::onnx
