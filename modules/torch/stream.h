#pragma once

// What is built on queues: timing, transfers that overlap with work, and captured graphs.

#include <map>
#include <vector>

#include "core/os/system.h"
#include "core/zones.h"
#include "platform.h"

namespace rollick::libtorch {

/// Times work on the device, for the profile.
class DeviceClock {
 public:
  void time(Queue& queue, DeviceWork kind, const Work& enqueue);

  /// A timed copy, whose bytes are counted too.
  void copy(Queue& queue, DeviceWork kind, const Tensor& to, const Tensor& from);

  /// Waits for all that has been timed, and hands its times to the profiler.
  void synchronize();

 private:
  struct Span {
    DeviceWork kind;
    Mark start;
    Mark end;
  };

  std::vector<Span> spans_;
  Stopwatch since_first_;
};

/// A queue for work, and one of high priority for the copies that feed it.
struct Streams {
  explicit Streams(const Platform& where)
      : platform(where),
        work(where.make_queue(Platform::Priority::normal)),
        copies(where.make_queue(Platform::Priority::high)) {}

  /// These wait for the device.
  void write(const Tensor& to, const Tensor& host);
  Tensor read(const Tensor& from);
  std::vector<float> read_floats(const Tensor& from);

  const Platform& platform;
  std::unique_ptr<Queue> work;
  std::unique_ptr<Queue> copies;
  DeviceClock clock;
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
  /// Each capture keeps memory of its own, so there are at most `most`.
  explicit GraphCache(std::size_t most) : most_(most) {}

  /// Call neither inside a queue's `run`. `work` refers only to what outlives its capture, and reads all that changes
  /// from tensors.
  void run(Queue& queue, const std::vector<std::size_t>& key, const Work& work);
  void clear();

 private:
  struct Entry {
    int seen = 0;
    Work replay;
  };

  std::size_t most_;
  std::size_t captured_ = 0;
  std::map<std::vector<std::size_t>, Entry> entries_;
};

}  // namespace rollick::libtorch
