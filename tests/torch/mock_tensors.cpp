#include "torch/mock_tensors.h"

#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <cstring>
#include <utility>

#include "torch/mock_gpu.h"

namespace rollick {
namespace {

using at::Tensor;
constexpr c10::DeviceType mock_type = c10::DeviceType::PrivateUse1;
constexpr c10::DispatchKeySet mock_keys(c10::DispatchKey::PrivateUse1);

thread_local Transfers transfers = Transfers::counted;

void note_transfer() {
  TORCH_CHECK(transfers != Transfers::refused, "a replay moved numbers between the host and the device");
  if (transfers == Transfers::counted) ++mock_gpu_counts().blocking_transfers;
}

struct MockAllocator final : c10::Allocator {
  using Block = std::vector<double>;

  c10::DataPtr allocate(std::size_t bytes) override {
    MockGpuCounts& counts = mock_gpu_counts();
    TORCH_CHECK_WITH(OutOfMemoryError, counts.memory + bytes <= counts.memory_limit, "the mock is out of memory");
    auto* block = new Block(bytes / sizeof(double) + 1);
    std::memset(block->data(), 0xff, bytes);  // NaNs.
    counts.peak_memory = std::max<std::size_t>(counts.peak_memory, counts.memory += block->size() * sizeof(double));
    return {block->data(), block, &release, {mock_type, 0}};
  }

  static void release(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    mock_gpu_counts().memory -= block->size() * sizeof(double);
  }

  void copy_data(void* to, const void* from, std::size_t count) const override { default_copy_data(to, from, count); }
};

MockAllocator allocator;

Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides, std::optional<at::ScalarType> type,
                     std::optional<at::Layout> /*layout*/, std::optional<at::Device> /*device*/,
                     std::optional<bool> /*pinned*/) {
  return at::detail::empty_strided_generic(sizes, strides, &allocator, mock_keys, type.value_or(at::kFloat));
}

Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
             std::optional<at::Device> /*device*/, std::optional<bool> /*pinned*/,
             std::optional<at::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &allocator, mock_keys, type.value_or(at::kFloat), format);
}

Tensor copy_from(const Tensor& from, const Tensor& to, bool /*non_blocking*/) {
  if (from.is_cpu() != to.is_cpu()) note_transfer();
  const auto on_host = [](const Tensor& tensor) {
    return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
  };
  if (to.numel() > 0) on_host(to).copy_(on_host(from));
  return to;
}

Tensor copy_and_resize(const Tensor& from, const Tensor& to) {
  if (to.sizes() != from.sizes()) to.set_data(from.to(to.options()));
  return copy_from(from, to, false);
}

/// As on CUDA, where `addmm` goes to cuBLASLt, which does not heed the guard.
bool may_use_tf32(const std::string& name, const torch::jit::Stack& stack) {
  if (name == "aten::_convolution") return stack.back().toBool();
  return name == "aten::addmm" ||
         ((name == "aten::mm" || name == "aten::bmm") && !at::NoTF32Guard::should_disable_tf32());
}

std::int64_t choose_attention(const Tensor& query, const Tensor& /*key*/, const Tensor& /*value*/,
                              const std::optional<Tensor>& /*mask*/, double /*dropout*/, bool /*causal*/,
                              std::optional<double> /*scale*/, bool /*grouped*/) {
  std::atomic<std::int64_t>& most = mock_gpu_counts().most_attention_rows;
  most = std::max(most.load(), query.size(0));
  return static_cast<std::int64_t>(at::SDPBackend::math);
}

void on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto check = [&op](const Tensor& tensor) {
    TORCH_CHECK(!tensor.defined() || !tensor.is_cpu() || tensor.dim() == 0, op.schema().name(),
                " was given tensors of two devices");
  };
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    if (argument.isTensor()) check(argument.toTensor());
    for (const Tensor& tensor : argument.isTensorList() ? argument.toTensorVector() : std::vector<Tensor>())
      check(tensor);
  }
  if (op.schema().name() == "aten::_local_scalar_dense" || op.schema().name() == "aten::nonzero") note_transfer();
  note_launch();
  if (may_use_tf32(op.schema().name(), *stack)) ++mock_gpu_counts().tf32_products;
  const TransfersAre own(Transfers::expected);
  at::native::cpu_fallback(op, stack);
}

struct MockGuard final : c10::impl::NoOpDeviceGuardImpl<mock_type> {
  c10::Device getDevice() const override { return {mock_type, 0}; }
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return getDevice(); }
  c10::Stream getStream(c10::Device /*device*/) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, getDevice());
  }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
};

struct MockHooks final : at::PrivateUse1HooksInterface {
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
};

struct Registration {
  Registration() {
    c10::register_privateuse1_backend("mock");
    at::RegisterPrivateUse1HooksInterface(&hooks);
    c10::SetAllocator(mock_type, &allocator);
    at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(&choose_attention);
    operators.impl("empty.memory_format", &empty).impl("empty_strided", &empty_strided);
    operators.impl("_copy_from", &copy_from).impl("_copy_from_and_resize", &copy_and_resize);
    operators.impl("as_strided", &at::native::as_strided_tensorimpl)
        .impl("view", &at::native::view)
        .impl("_reshape_alias", &at::native::_reshape_alias);
    for (const char* name : {"_convolution", "convolution_backward", "native_layer_norm"})
      operators.impl(name, torch::CppFunction::makeFromBoxedFunction<&on_cpu>());
    others.fallback(torch::CppFunction::makeFromBoxedFunction<&on_cpu>());
  }

  MockHooks hooks;
  MockGuard guard;
  c10::impl::DeviceGuardImplRegistrar guarded{mock_type, &guard};
  torch::Library operators{torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__};
  torch::Library others{torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1, __FILE__, __LINE__};
};

}  // namespace

c10::Device mock_device() {
  [[maybe_unused]] static const auto* const registration = new Registration();
  return {mock_type, 0};
}

void note_launch() {
  if (transfers != Transfers::refused) ++mock_gpu_counts().operators;
}

TransfersAre::TransfersAre(Transfers rule) : earlier_(std::exchange(transfers, rule)) {}
TransfersAre::~TransfersAre() { transfers = earlier_; }

}  // namespace rollick
