// The torch module's devices: torch-cpu and mps.

#include <ATen/Context.h>

#include <mutex>

#include "rollick/error.h"
#include "torch_device.h"

namespace rollick::libtorch {
namespace {

/// LibTorch has one stream for MPS, for one thread at a time. Its copies wait.
class MpsQueue final : public Queue {
 public:
  void run(const Work& work) override {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    work();
  }
};

class MpsPlatform final : public Platform {
 public:
  MpsPlatform() {
    if (!at::hasMPS()) throw InputError("the device mps needs a torch that was built for it, and an Apple GPU");
  }

  at::Device device() const override { return at::kMPS; }
  bool is_host() const override { return false; }
  bool has_kernels() const override { return false; }
  std::unique_ptr<Queue> make_queue(Priority /*priority*/) const override { return std::make_unique<MpsQueue>(); }

  std::optional<DeviceUse> use() const override {
    const auto bytes = static_cast<double>(at::detail::getMPSHooks().getDriverAllocatedMemory());
    return DeviceUse{bytes, bytes};
  }
};

}  // namespace
}  // namespace rollick::libtorch

extern "C" void rollick_module(rollick::ModuleHost& host) {
  using namespace rollick::libtorch;
  offer_device(host,
               [&host] { return host.name == "mps" ? std::make_unique<MpsPlatform>() : std::make_unique<Platform>(); });
}
