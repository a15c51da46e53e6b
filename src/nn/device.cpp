#include "nn/device.h"

#include <fmt/core.h>

#include "core/library.h"
#include "nn/native/native.h"
#include "rollick/error.h"

namespace rollick {
namespace {

class NativeDevice final : public Device {
 public:
  std::unique_ptr<Backend> make_backend(const BackendRequest& request) const override {
    return native::make_backend(request.spec, request.parameters, request.threads, request.collective);
  }

  std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                            const std::vector<std::string>& outputs) const override {
    return native::make_inference(spec, parameters, outputs);
  }
};

const Device& load_torch_device() {
  const auto refusal = [](std::string_view cause) {
    return InputError(fmt::format(
        "the device torch-cpu needs rollick's torch module, {}; in rollick's source folder, run "
        "'scripts/build-torch PYTHON' with a Python that has torch, or for the Python package see docs/torch.md",
        cause));
  };
  const Path path =
      library_holding(reinterpret_cast<const void*>(&native_device)).parent_path() / "librollick_torch.so";
  if (!std::filesystem::exists(path)) throw refusal("which is not built");
  ModuleHost host;
  try {
    const Library module(path);
    module.keep_loaded();
    if (auto* enter = module.find<void(ModuleHost&)>("rollick_module")) enter(host);
  } catch (const InputError& error) {
    throw refusal(fmt::format("which does not load, as happens once torch has changed ({})", error.what()));
  }
  if (host.device == nullptr)
    throw refusal(host.refusal.empty() ? "which was built for another rollick" : host.refusal);
  return *host.device;
}

}  // namespace

const Device& native_device() {
  static const NativeDevice device;
  return device;
}

std::vector<std::string> device_names() { return {"cpu", "torch-cpu"}; }

const Device& find_device(const std::string& name) {
  if (name == "cpu") return native_device();
  static const Device& torch = load_torch_device();
  return torch;
}

}  // namespace rollick
