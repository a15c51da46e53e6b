#pragma once

#include "graph.h"
#include "nn/backend.h"

namespace rollick::libtorch {

/// While any of these lives, LibTorch starts no threads: ours share out the work, as they do for the native backend.
/// Then its own setting comes back, for a Python program that uses torch too.
class OwnThreads {
 public:
  OwnThreads();
  OwnThreads(const OwnThreads&) = delete;
  OwnThreads& operator=(const OwnThreads&) = delete;
  ~OwnThreads();

  /// A thread calls this before its own work, since OpenMP and MKL keep a setting for each.
  static void enter();
};

/// It follows the memory of `flat`. The network has no BatchNorm.
std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, const Tensor& flat,
                                          const std::vector<std::string>& outputs);

}  // namespace rollick::libtorch
