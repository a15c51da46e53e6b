#pragma once

// All that differs between the CPU, CUDA and MPS. These base classes are the CPU's, which does everything at once. The
// rest of the module is the same for every device, so a CPU can test it.

#include <functional>
#include <memory>
#include <optional>

#include "elements.h"
#include "nn/device.h"
#include "rollick/detail/device_env.h"
#include "tensors.h"

namespace rollick::libtorch {

using Work = std::function<void()>;

/// A point in a queue.
class Marker {
 public:
  virtual ~Marker() = default;

  /// Returns when the device has passed the marker.
  virtual void wait() const = 0;
  virtual double seconds_since(const Marker& earlier) const = 0;  ///< The device has passed both.
};

using Mark = std::shared_ptr<const Marker>;  ///< Null for work that is already done.

inline void await(const Mark& mark) {
  if (mark) mark->wait();
}

/// Work for the device to do in order: a stream. One thread uses it at a time.
class Queue {
 public:
  virtual ~Queue() = default;

  /// Calls `work` now. The operators that it calls join the queue. Calls do not nest.
  virtual void run(const Work& work);

  /// Between a staging tensor and the device. Neither may change or die until the queue has passed this.
  virtual void copy(const Tensor& to, const Tensor& from);

  /// Returns when the device has done all of it.
  virtual void finish() {}

  virtual Mark mark() { return nullptr; }

  /// Later work waits for another queue's mark. The host does not.
  virtual void wait_for(const Mark& /*mark*/) {}

  /// Records the operators of `work` without running them. Inside `run`, the result runs them again, on the same memory
  /// and with the same host values; destroy it outside `run`. Empty if the platform cannot capture.
  virtual Work capture(const Work& /*work*/) { return {}; }
};

class Platform {
 public:
  enum class Priority { normal, high };

  virtual ~Platform() = default;

  virtual at::Device device() const { return at::kCPU; }
  at::TensorOptions floats() const { return at::TensorOptions(at::kFloat).device(device()); }

  /// On the host nothing is copied, and the run's threads share out a minibatch.
  virtual bool is_host() const { return true; }

  virtual std::unique_ptr<Queue> make_queue(Priority /*priority*/) const { return std::make_unique<Queue>(); }

  /// Host memory that a queue can copy to and from: pinned, on CUDA.
  virtual Tensor staging(at::IntArrayRef sizes, at::ScalarType type) const;

  /// Inside a queue's `run`: a small tensor's copy on the device. The host does not wait for it.
  virtual Tensor put(const Tensor& host) const { return host.to(device()); }

  /// `launch` runs a kernel for so many elements, inside a queue's `run`.
  virtual bool has_kernels() const { return true; }
  virtual void launch(const Kernel& kernel, std::size_t count) const;

  /// `advance_envs` runs an env's `advance_row` for a batch, inside a queue's `run`.
  virtual bool can_step(const detail::DeviceEnv& /*env*/) const { return has_kernels(); }
  virtual void advance_envs(const detail::DeviceEnv& env, const detail::DeviceEnvArrays& envs) const {
    env.advance_on_host(env.env.get(), envs);
  }

  virtual std::optional<DeviceUse> use() const { return std::nullopt; }
};

/// Whether LibTorch threw this for lack of memory.
bool is_out_of_memory(const std::exception& error);

/// Calls `work`, and turns LibTorch's exceptions into Error.
void guarded(const Work& work);

/// While any of these lives, LibTorch starts no threads: ours share out the work, as they do for the native backend.
/// Afterwards LibTorch's own setting comes back, for a Python program that uses torch too.
class SingleThreadScope {
 public:
  SingleThreadScope();
  SingleThreadScope(const SingleThreadScope&) = delete;
  SingleThreadScope& operator=(const SingleThreadScope&) = delete;
  ~SingleThreadScope();

  /// A thread calls this before its own work, since OpenMP and MKL keep a setting for each.
  static void enter();
};

}  // namespace rollick::libtorch
