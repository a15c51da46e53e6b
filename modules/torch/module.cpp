// What the module offers, once it has checked that it fits the program and the LibTorch that it was loaded with.

#include <ATen/Parallel.h>

#include "backend.h"
#include "core/library.h"
#include "inference.h"
#include "nn/folding.h"

namespace rollick::libtorch {
namespace {

class TorchDevice final : public Device {
 public:
  std::unique_ptr<Backend> make_backend(const BackendRequest& request) const override {
    return libtorch::make_backend(request);
  }

  std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                            const std::vector<std::string>& outputs) const override {
    const Network folded = fold_batch_norms(spec, parameters);
    return libtorch::make_inference(folded.spec, tensor_over(folded.parameters).clone(), outputs);
  }
};

/// LibTorch cannot be asked its version, but its wheel has it in a file.
bool is_same_torch() {
  const Path wheel = library_holding(reinterpret_cast<const void*>(&at::get_num_threads)).parent_path().parent_path();
  return read_file(wheel / "version.py", 1'000'000).find("'" ROLLICK_TORCH_VERSION "'") != std::string::npos;
}

}  // namespace
}  // namespace rollick::libtorch

extern "C" void rollick_module(rollick::ModuleHost& host) {
  static const rollick::libtorch::TorchDevice device;
  if (std::string_view(host.build) != rollick::ModuleHost().build) return;
  if (rollick::libtorch::is_same_torch()) {
    host.device = &device;
  } else {
    host.refusal = "which was built for torch " ROLLICK_TORCH_VERSION " and has met another";
  }
}
