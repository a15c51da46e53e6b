// The torch module's Platform for CUDA: streams, events, graphs and pinned memory.

#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <utility>

#include "core/os/hardware.h"
#include "cuda/kernels.h"
#include "rollick/error.h"
#include "torch/torch_device.h"

namespace rollick::cuda {
namespace {

using c10::cuda::CUDAGuard;
using c10::cuda::CUDAStream;
using c10::cuda::CUDAStreamGuard;
using libtorch::Mark;
using libtorch::Tensor;
using libtorch::Work;

class Event final : public libtorch::Marker {
 public:
  explicit Event(const CUDAStream& stream) {
    const CUDAGuard guard(stream.device_index());
    C10_CUDA_CHECK(cudaEventCreate(&event_));
    C10_CUDA_CHECK(cudaEventRecord(event_, stream.stream()));
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override { C10_CUDA_CHECK_WARN(cudaEventDestroy(event_)); }

  void wait() const override { C10_CUDA_CHECK(cudaEventSynchronize(event_)); }

  double seconds_since(const Marker& earlier) const override {
    float milliseconds = 0;
    C10_CUDA_CHECK(cudaEventElapsedTime(&milliseconds, handle_of(earlier), event_));
    return milliseconds / 1e3;
  }

  static cudaEvent_t handle_of(const Marker& marker) { return static_cast<const Event&>(marker).event_; }

 private:
  cudaEvent_t event_ = nullptr;
};

/// LibTorch's own pool hands one stream to several users, which would spoil a capture. No stream here is ever
/// destroyed, since the allocator keeps blocks for each. cuBLAS keeps a workspace for good for each thread that has
/// used a stream, so a thread gets back the streams that it had, the oldest first.
class SpareStreams {
 public:
  struct Entry {
    CUDAStream stream;
    std::thread::id owner;
    bool high;
    bool in_use;
  };

  Entry& take(c10::DeviceIndex device, bool high) {
    const std::lock_guard lock(mutex_);
    for (Entry& entry : entries_) {
      if (entry.owner == std::this_thread::get_id() && entry.high == high && !std::exchange(entry.in_use, true))
        return entry;
    }
    const CUDAGuard guard(device);
    int least = 0;
    int greatest = 0;
    cudaStream_t stream = nullptr;
    C10_CUDA_CHECK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    C10_CUDA_CHECK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, high ? greatest : least));
    entries_.push_back({c10::cuda::getStreamFromExternal(stream, device), std::this_thread::get_id(), high, true});
    return entries_.back();
  }

  void give_back(Entry& entry) {
    const std::lock_guard lock(mutex_);
    entry.in_use = false;
  }

 private:
  std::mutex mutex_;
  std::deque<Entry> entries_;
};

/// Held exclusively to capture or destroy a graph. LibTorch allows one capture at a time, and other threads' operators
/// may spoil it: cuDNN's autotuning waits for the whole device.
std::shared_mutex capture_mutex;

/// The setting is global to the process, and devices of several precisions may take turns.
void allow_tf32(bool allowed) {
  static std::atomic<int> current = -1;
  if (current.exchange(allowed ? 1 : 0) == (allowed ? 1 : 0)) return;
  at::globalContext().setAllowTF32CuBLAS(allowed);
  at::globalContext().setAllowTF32CuDNN(allowed);
}

class CudaQueue final : public libtorch::Queue {
 public:
  CudaQueue(SpareStreams& spare, c10::DeviceIndex device, bool high, bool tf32)
      : spare_(spare), taken_(spare.take(device, high)), tf32_(tf32), stream_(taken_.stream) {}
  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;
  ~CudaQueue() override { spare_.give_back(taken_); }

  void run(const Work& work) override {
    const std::shared_lock lock(capture_mutex);
    const CUDAStreamGuard guard(stream_);
    allow_tf32(tf32_);
    work();
  }

  void copy(const Tensor& to, const Tensor& from) override {
    run([&] { to.copy_(from, /*non_blocking=*/true); });
  }

  void finish() override { stream_.synchronize(); }
  Mark mark() override { return std::make_shared<Event>(stream_); }

  void wait_for(const Mark& mark) override {
    if (mark) C10_CUDA_CHECK(cudaStreamWaitEvent(stream_.stream(), Event::handle_of(*mark), 0));
  }

  Work capture(const Work& work) override {
    const std::shared_ptr<at::cuda::CUDAGraph> graph(new at::cuda::CUDAGraph(), [](at::cuda::CUDAGraph* dying) {
      const std::lock_guard dying_lock(capture_mutex);
      delete dying;
    });
    const std::lock_guard lock(capture_mutex);
    const CUDAStreamGuard guard(stream_);
    c10::cuda::CUDACachingAllocator::emptyCache();  // The graph has a pool of its own, and nothing can be freed for it
                                                    // later.
    graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);  // Other threads may wait for their own streams.
    try {
      work();
    } catch (...) {
      try {
        graph->capture_end();
      } catch (const c10::Error&) {  // The first error says more.
      }
      throw;
    }
    graph->capture_end();
    return [graph] { graph->replay(); };
  }

 private:
  SpareStreams& spare_;
  SpareStreams::Entry& taken_;
  bool tf32_;
  CUDAStream stream_;
};

class CudaPlatform final : public libtorch::Platform {
 public:
  CudaPlatform(int index, const ComputeOptions& options)
      : index_(static_cast<c10::DeviceIndex>(index)), tf32_(options.precision != "fp32") {
    constexpr int first_with_bf16 = 8;
    at::Context& context = at::globalContext();
    context.lazyInitDevice(at::kCUDA);
    int generation = 0;
    C10_CUDA_CHECK(cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, index));
    if (options.precision == "bf16" && generation < first_with_bf16)
      throw InputError("this GPU has no bf16; try run.precision=fp16");

    context.setBenchmarkCuDNN(true);
  }

  at::Device device() const override { return {at::kCUDA, index_}; }
  bool is_host() const override { return false; }

  std::unique_ptr<libtorch::Queue> make_queue(Priority priority) const override {
    return std::make_unique<CudaQueue>(spare_, index_, priority == Priority::high, tf32_);
  }

  Tensor staging(at::IntArrayRef sizes, at::ScalarType type) const override {
    const CUDAGuard guard(index_);
    return at::empty(sizes, at::TensorOptions(type).pinned_memory(true));
  }

  // LibTorch's allocator keeps pinned memory from reuse until the copy is done.
  Tensor put(const Tensor& host) const override {
    return staging(host.sizes(), host.scalar_type()).copy_(host).to(device(), /*non_blocking=*/true);
  }

  void launch(const libtorch::Kernel& kernel, std::size_t count) const override {
    if (count > 0) C10_CUDA_CHECK(cuda::launch(kernel, count, c10::cuda::getCurrentCUDAStream(index_).stream()));
  }

  bool can_step(const detail::DeviceEnv& env) const override { return launcher_for(env) != nullptr; }

  void advance_envs(const detail::DeviceEnv& env, const detail::DeviceEnvArrays& envs) const override {
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream(index_).stream();
    C10_CUDA_CHECK(static_cast<cudaError_t>(launcher_for(env)(env.env.get(), envs, stream)));
  }

  std::optional<DeviceUse> use() const override {
    const auto reserved = c10::cuda::CUDACachingAllocator::getDeviceStats(index_).reserved_bytes[0];
    return DeviceUse{static_cast<double>(reserved.current), static_cast<double>(reserved.peak),
                     utilization_of(gpus()[static_cast<std::size_t>(index_)])};
  }

 private:
  c10::DeviceIndex index_;
  bool tf32_;
  mutable SpareStreams spare_;
};

}  // namespace
}  // namespace rollick::cuda

extern "C" void rollick_module(rollick::ModuleHost& host) {
  rollick::libtorch::offer_device(
      host, [&host] { return std::make_unique<rollick::cuda::CudaPlatform>(host.index, host.options); });
}
