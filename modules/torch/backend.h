#pragma once

#include "nn/device.h"

namespace rollick::libtorch {

/// Each thread takes whole shards, and a shard is one batch.
std::unique_ptr<Backend> make_backend(const BackendRequest& request);

}  // namespace rollick::libtorch
