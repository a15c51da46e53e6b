#include "torch_device.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>

#include "backend.h"
#include "core/os/library.h"
#include "domains/narde/board_kernels.h"
#include "inference.h"
#include "nn/folding.h"
#include "rollick/error.h"
#include "stream.h"

namespace rollick::libtorch {
namespace {

class TorchDevice final : public Device, public BoardKernels {
 public:
  TorchDevice(std::string name, std::unique_ptr<Platform> platform, ComputeOptions options)
      : name_(std::move(name)), platform_(std::move(platform)), options_(std::move(options)) {}

  std::string name() const override { return name_; }
  bool is_asynchronous() const override { return !platform_->is_host(); }
  std::optional<DeviceUse> use() const override { return platform_->use(); }
  bool has_kernels() const override { return platform_->has_kernels(); }
  bool can_step(const detail::DeviceEnv& env) const override { return platform_->can_step(env); }

  std::unique_ptr<Backend> make_backend(const BackendRequest& request) const override {
    return libtorch::make_backend(request, *platform_, options_);
  }

  std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                            const std::vector<std::string>& outputs) const override {
    std::unique_ptr<Inference> inference;
    renew_inference(inference, spec, parameters, outputs);
    return inference;
  }

  void renew_inference(std::unique_ptr<Inference>& inference, const NetworkSpec& spec,
                       std::span<const float> parameters, const std::vector<std::string>& outputs) const override {
    const SingleThreadScope threads;
    const Network folded = fold_batch_norms(spec, parameters);
    if (!inference) inference = libtorch::make_inference(folded.spec, {}, outputs, *platform_, options_);
    set_parameters(*inference, folded.parameters);
  }

  void estimate_advantages(const kernels::Trajectories& rollout, float gamma, float lambda,
                           MatrixView advantages) const override {
    const auto part = [&](ConstMatrixView matrix) { return tensor_over(matrix.left(advantages.columns)); };
    round_trip({part(rollout.rewards), part(rollout.values), part(rollout.continues), part(rollout.final_values)},
               tensor_over(advantages), advantages.columns, [&](const Tensors& in, const Tensor& out) {
                 return EstimateAdvantages{
                     {view_of(in[0]), view_of(in[1]), view_of(in[2]), view_of(in[3])}, gamma, lambda, view_of(out)};
               });
  }

  void run(const BoardCall& call) const override {
    Tensors inputs{tensor_over(call.boards)};
    if (call.operation == BoardOperation::actions) inputs.push_back(tensor_over(call.turns));
    round_trip(inputs, tensor_over(View<const std::int8_t>(call.results)), call.boards.rows,
               [&](const Tensors& in, const Tensor& out) -> Kernel {
                 const auto bytes = [](const Tensor& tensor) { return tensor.data_ptr<std::int8_t>(); };
                 if (call.operation == BoardOperation::rotation)
                   return RotateBoards{{bytes(in[0]), nullptr, bytes(out)}};
                 if (call.operation == BoardOperation::blocks) return FindBlocks{{bytes(in[0]), nullptr, bytes(out)}};
                 return FindActions{{bytes(in[0]), bytes(in[1]), bytes(out)}};
               });
  }

 private:
  /// Runs one kernel on tight copies of the host's tensors.
  void round_trip(const Tensors& inputs, const Tensor& output, std::size_t count,
                  const std::function<Kernel(const Tensors&, const Tensor&)>& kernel_for) const {
    const SingleThreadScope threads;
    guarded([&] {
      Tensors staged;
      Tensors copies;
      Tensor result;
      Stream stream(*platform_, Stream::Use::other);
      const auto like = [this](const Tensor& host) {
        return at::empty(host.sizes(), host.options().device(platform_->device()));
      };
      for (const Tensor& input : inputs) {
        staged.push_back(platform_->staging(input.sizes(), input.scalar_type()).copy_(input));
        stream.work->run([&] { copies.push_back(like(input)); });
        stream.upload(copies.back(), staged.back());
      }
      stream.clock.time(*stream.work, DeviceWork::learning, [&] {
        stream.work->run([&] {
          result = like(output);
          platform_->launch(kernel_for(copies, result), count);
        });
      });
      output.copy_(stream.read(result));
    });
  }

  std::string name_;
  std::unique_ptr<Platform> platform_;
  ComputeOptions options_;
};

/// LibTorch cannot be asked its version, but its wheel has it in a file.
bool is_same_torch() {
  const Path wheel = library_holding(reinterpret_cast<const void*>(&at::get_num_threads)).parent_path().parent_path();
  return read_file(wheel / "version.py", 1'000'000).find("'" ROLLICK_TORCH_VERSION "'") != std::string::npos;
}

}  // namespace

std::unique_ptr<Device> make_device(std::string name, std::unique_ptr<Platform> platform, ComputeOptions options) {
  return std::make_unique<TorchDevice>(std::move(name), std::move(platform), std::move(options));
}

void offer_device(ModuleHost& host, const std::function<std::unique_ptr<Platform>()>& make) {
  if (std::string_view(host.build) != ModuleHost().build) return;
  if (!is_same_torch()) {
    host.refusal = "which was built for torch " ROLLICK_TORCH_VERSION " and has met another";
    return;
  }
  try {
    host.device = make_device(host.name, make(), host.options);
  } catch (const c10::Error& error) {
    const std::string text = error.what_without_backtrace();
    throw InputError("the device " + host.name + " cannot be used: " + text.substr(0, text.find('\n')));
  }
}

}  // namespace rollick::libtorch
