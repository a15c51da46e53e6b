#pragma once

#include "platform.h"

namespace rollick::libtorch {

/// On the host, each thread takes whole shards. A GPU takes the whole minibatch. `platform` and `options` outlive the
/// backend.
std::unique_ptr<Backend> make_backend(const BackendRequest& request, const Platform& platform,
                                      const ComputeOptions& options);

}  // namespace rollick::libtorch
