#include "nn/device.h"

#include "nn/native/native.h"

namespace rollick {
namespace {

class NativeDevice final : public Device {
 public:
  explicit NativeDevice(native::Products products) : products_(products) {}

  std::string name() const override { return "cpu"; }

  std::unique_ptr<Backend> make_backend(const BackendRequest& request) const override {
    return native::make_backend(request.spec, request.parameters, request.threads, request.collective, products_);
  }

  std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                            const std::vector<std::string>& outputs) const override {
    return native::make_inference(spec, parameters, outputs, products_);
  }

  void estimate_advantages(const kernels::Trajectories& rollout, float gamma, float lambda,
                           MatrixView advantages) const override {
    kernels::estimate_advantages(rollout, gamma, lambda, advantages);
  }

 private:
  native::Products products_;
};

}  // namespace

const Device& native_device() {
  static const NativeDevice device(std::nullopt);
  return device;
}

const Device& native_device_in(kernels::LowPrecision precision) {
  static const NativeDevice in_bf16(kernels::LowPrecision::bf16);
  static const NativeDevice in_int8(kernels::LowPrecision::int8);
  return precision == kernels::LowPrecision::bf16 ? in_bf16 : in_int8;
}

}  // namespace rollick
