#pragma once

#include "platform.h"

namespace rollick::libtorch {

/// `spec` and `flat` are the backend's network and its parameters on the device. `platform` and `options` outlive the
/// result.
std::unique_ptr<SharedBatch> make_shared_batch(std::span<const BatchPart> parts, const NetworkSpec& spec,
                                               const Tensor& flat, const Platform& platform,
                                               const ComputeOptions& options);

}  // namespace rollick::libtorch
