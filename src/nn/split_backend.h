#pragma once

#include "nn/device.h"

namespace rollick {

/// A backend that learns on one device, and whose `inference` runs on another, from a copy of the parameters.
std::unique_ptr<Backend> make_split_backend(const Device& learning, const Device& acting,
                                            const BackendRequest& request);

}  // namespace rollick
