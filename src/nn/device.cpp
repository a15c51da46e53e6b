#include "nn/device.h"

#include "nn/native/native.h"

namespace rollick {
namespace {

class NativeDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }

  std::unique_ptr<Backend> make_backend(const BackendRequest& request) const override {
    return native::make_backend(request.spec, request.parameters, request.threads, request.collective);
  }

  std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                            const std::vector<std::string>& outputs) const override {
    return native::make_inference(spec, parameters, outputs);
  }

  void estimate_advantages(const kernels::Trajectories& rollout, float gamma, float lambda,
                           MatrixView advantages) const override {
    kernels::estimate_advantages(rollout, gamma, lambda, advantages);
  }
};

}  // namespace

const Device& native_device() {
  static const NativeDevice device;
  return device;
}

}  // namespace rollick
