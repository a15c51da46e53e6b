#include "torch/mock_gpu.h"

#include <c10/core/AutogradState.h>

#include <deque>
#include <utility>

#include "core/os/system.h"
#include "torch/mock_tensors.h"
#include "torch/torch_device.h"

namespace rollick {
namespace {

using libtorch::Mark;
using libtorch::Tensor;
using libtorch::Work;

/// What a queue has been given, and has not done yet.
struct Backlog {
  void reach(std::size_t place) {
    for (; done < place; ++done) {
      waiting.front()();
      waiting.pop_front();
    }
  }
  std::size_t end() const { return done + waiting.size(); }

  std::deque<Work> waiting;
  std::size_t done = 0;
};

struct MockMarker final : libtorch::Marker {
  explicit MockMarker(std::shared_ptr<Backlog> of) : backlog(std::move(of)), place(backlog->end()) {}

  void wait() const override {
    mock_gpu_counts().waits += backlog->done < place ? 1 : 0;
    backlog->reach(place);
  }
  double seconds_since(const Marker& earlier) const override {
    TORCH_CHECK(backlog->done >= place, "a mark was read before the device had passed it");
    return std::max(0.0, static_cast<const MockMarker&>(earlier).age.seconds() - age.seconds());
  }

  std::shared_ptr<Backlog> backlog;
  std::size_t place;
  Stopwatch age;
};

/// CUDA's queues would deadlock if these nested.
struct Running {
  Running() { TORCH_CHECK(!std::exchange(inside, true), "a queue was used inside its own run"); }
  ~Running() { inside = false; }

  static inline thread_local bool inside = false;
};

class MockQueue final : public libtorch::Queue {
 public:
  MockQueue() { ++mock_gpu_counts().queues; }

  void run(const Work& work) override {
    c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
    backlog_->reach(backlog_->end());
    const Running running;
    work();
  }

  void copy(const Tensor& to, const Tensor& from) override {
    const Running running;
    MockGpuCounts& counts = mock_gpu_counts();
    const int down = to.is_cpu() ? 1 : 0;
    counts.downloads += down;
    counts.uploads += 1 - down;
    counts.downloads_under_way += down;
    if (down == 0) counts.uploaded_bytes += from.nbytes();
    backlog_->waiting.emplace_back([to, from, down, &counts] {
      const TransfersAre queued(Transfers::expected);
      to.copy_(from);
      counts.downloads_under_way -= down;
    });
  }

  void finish() override {
    ++mock_gpu_counts().waits;
    backlog_->reach(backlog_->end());
  }

  Mark mark() override {
    ++mock_gpu_counts().marks;
    return std::make_shared<MockMarker>(backlog_);
  }

  void wait_for(const Mark& mark) override {
    backlog_->waiting.emplace_back([marker = std::static_pointer_cast<const MockMarker>(mark)] {
      if (marker) marker->backlog->reach(marker->place);
    });
  }

  Work capture(const Work& work) override {
    const Running running;
    ++mock_gpu_counts().captures;
    return [work] {
      const TransfersAre captured(Transfers::refused);
      ++mock_gpu_counts().replays;
      work();
    };
  }

 private:
  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
};

class MockPlatform final : public libtorch::Platform {
 public:
  explicit MockPlatform(bool kernels) : kernels_(kernels) {}

  at::Device device() const override { return mock_device(); }
  bool is_host() const override { return false; }
  bool has_kernels() const override { return kernels_; }
  std::unique_ptr<libtorch::Queue> make_queue(Priority /*priority*/) const override {
    return std::make_unique<MockQueue>();
  }

  Tensor put(const Tensor& host) const override {
    const TransfersAre queued(Transfers::expected);
    return host.to(device());
  }

  void launch(const libtorch::Kernel& kernel, std::size_t count) const override {
    note_launch();
    Platform::launch(kernel, count);
  }

  void advance_envs(const detail::DeviceEnv& env, const detail::DeviceEnvArrays& envs) const override {
    note_launch();
    Platform::advance_envs(env, envs);
  }

  std::optional<DeviceUse> use() const override {
    return DeviceUse{static_cast<double>(mock_gpu_counts().memory), static_cast<double>(mock_gpu_counts().peak_memory)};
  }

 private:
  bool kernels_;
};

}  // namespace

MockGpuCounts& mock_gpu_counts() {
  static MockGpuCounts counts;
  return counts;
}

std::unique_ptr<Device> make_mock_gpu(const ComputeOptions& options, bool kernels) {
  return libtorch::make_device("mock", std::make_unique<MockPlatform>(kernels), options);
}

}  // namespace rollick
