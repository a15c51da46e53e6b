#pragma once

// What is built on queues: timing, transfers that overlap with work, and captured graphs.

#include <map>
#include <vector>

#include "core/os/system.h"
#include "core/zones.h"
#include "platform.h"

namespace rollick::libtorch {

/// Times work on the device, while a profiler is listening. A trip is all the work between two reports.
class DeviceClock {
 public:
  /// Marks cost more than a small batch does, so frequent trips time only `one_in` so many, which stands for the rest.
  explicit DeviceClock(std::size_t one_in) : one_in_(one_in) {}

  void time(Queue& queue, DeviceWork kind, const Work& enqueue);

  /// A timed copy, whose bytes are counted too.
  void copy(Queue& queue, DeviceWork kind, const Tensor& to, const Tensor& from);

  /// Hands the times to the profiler. The device has done all that was timed.
  void report();

 private:
  struct Span {
    DeviceWork kind;
    Mark start;
    Mark end;
  };

  std::size_t one_in_;
  std::size_t trips_ = 0;
  std::vector<Span> spans_;
  Stopwatch since_first_;
};

/// A queue with its clock. Its destructor waits for the device, so declare it after the tensors that it uses.
struct Stream {
  /// Inference makes many short trips, and goes before other work.
  enum class Use { inference, other };

  Stream(const Platform& where, Use use);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Between a staging tensor and the device. The host does not wait.
  void upload(const Tensor& to, const Tensor& staged);
  void download(const Tensor& staged, const Tensor& from);

  /// These wait for the device.
  void wait();
  void write(const Tensor& to, const Tensor& host);
  Tensor read(const Tensor& from);
  std::vector<float> read_floats(const Tensor& from);

  const Platform& platform;
  std::unique_ptr<Queue> work;
  DeviceClock clock;
};

/// A stream for learning, and a queue of high priority for the copies that feed it.
struct Streams : Stream {
  explicit Streams(const Platform& where)
      : Stream(where, Use::other), copies(where.make_queue(Platform::Priority::high)) {}

  std::unique_ptr<Queue> copies;
};

/// A ring of staging buffers. The host fills one while the device copies another and works from a third, and waits only
/// when it is a whole ring ahead.
class Uploads {
 public:
  Uploads(Streams& streams, std::size_t slots, at::ScalarType type) : streams_(streams), slots_(slots), type_(type) {}
  Uploads(const Uploads&) = delete;
  Uploads& operator=(const Uploads&) = delete;
  ~Uploads();

  /// `fill` writes so many numbers. The result holds them for all work that is queued before the next call.
  Tensor send(std::int64_t count, const std::function<void(const Tensor& host)>& fill);

 private:
  struct Slot {
    Tensor host;
    Tensor device;
    Mark copied;
    Mark used;
  };

  Streams& streams_;
  std::vector<Slot> slots_;
  at::ScalarType type_;
  std::size_t last_ = 0;
};

/// Work that comes a second time with the same key is captured, and from then on replayed.
class GraphCache {
 public:
  /// Each capture keeps memory of its own, so there are at most `most`. If new work finds no room, and a graph has
  /// long been unused, all are captured anew.
  explicit GraphCache(std::size_t most) : most_(most) {}

  /// Call neither inside a queue's `run`. `work` refers only to what outlives its capture, and reads all that changes
  /// from tensors.
  void run(Queue& queue, const std::vector<std::size_t>& key, const Work& work);
  void clear();

 private:
  struct Entry {
    int seen = 0;
    Work replay;
    std::size_t last_run = 0;
  };

  bool has_stale_graph() const;

  std::size_t most_;
  std::size_t captured_ = 0;
  std::size_t runs_ = 0;
  std::map<std::vector<std::size_t>, Entry> entries_;
};

}  // namespace rollick::libtorch
