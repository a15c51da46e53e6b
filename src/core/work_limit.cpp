#include "core/work_limit.h"

#include <algorithm>
#include <utility>

#include "core/os/signals.h"
#include "rollick/error.h"

namespace rollick {
namespace {

thread_local WorkLimit* current_limit = nullptr;

}  // namespace

WorkLimit::WorkLimit(const Bounds& bounds) : bounds_(bounds), outer_(current_limit) {
  if (bounds.seconds) {
    timer_ = std::thread([this, seconds = std::max(0.0, *bounds.seconds)] {
      std::unique_lock lock(mutex_);
      double unset = -1;
      if (!wake_.wait_for(lock, std::chrono::duration<double>(seconds), [this] { return is_closing_; }))
        ended_at_.compare_exchange_strong(unset, seconds);
    });
  }
  current_limit = this;
}

WorkLimit::~WorkLimit() {
  current_limit = outer_;
  if (!timer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  wake_.notify_one();
  timer_.join();
}

bool WorkLimit::is_exceeded() {
  if (is_out_of_steps_) return true;
  if (ended_at_ < 0 && StopSignals::received() == 0) return false;
  double unset = -1;
  ended_at_.compare_exchange_strong(unset, watch_.seconds());
  return watch_.seconds() - ended_at_ >= bounds_.grace;
}

WorkLimit* WorkLimit::current() { return current_limit; }
void WorkLimit::adopt(WorkLimit* limit) { current_limit = limit; }

void stop_if_asked() {
  WorkLimit* const limit = current_limit;
  if (limit != nullptr ? limit->is_exceeded() : StopSignals::received() != 0) throw Error("the work was interrupted");
}

void stop_before_step(std::span<const std::uint8_t> acting) {
  WorkLimit* const own = current_limit;
  for (WorkLimit* limit = own; limit != nullptr; limit = limit->outer_) {
    if (!limit->bounds_.steps) continue;
    const std::int64_t count = std::ssize(acting) - std::ranges::count(acting, 0);
    if ((limit->steps_ += count) <= *limit->bounds_.steps) continue;
    limit->steps_ -= count;
    own->is_out_of_steps_ = true;
  }
  stop_if_asked();
}

}  // namespace rollick
