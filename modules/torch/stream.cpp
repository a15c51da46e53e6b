#include "stream.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <utility>

#include "rollick/error.h"

namespace rollick::libtorch {

namespace {

void finish_quietly(Queue& queue) noexcept {
  try {
    queue.finish();
  } catch (const std::exception&) {  // The device has failed, and whoever used it has been told.
  }
}

}  // namespace

// The first trips are never the timed ones, since they also capture graphs.
void DeviceClock::time(Queue& queue, DeviceWork kind, const Work& enqueue) {
  Mark start = is_profiling() && (trips_ + 1) % one_in_ == 0 ? queue.mark() : nullptr;
  if (start && spans_.empty()) since_first_ = {};
  enqueue();
  if (start) spans_.push_back({kind, std::move(start), queue.mark()});
}

void DeviceClock::copy(Queue& queue, DeviceWork kind, const Tensor& to, const Tensor& from) {
  add_to_counter(kind == DeviceWork::upload ? uploaded_bytes : downloaded_bytes, static_cast<double>(from.nbytes()));
  time(queue, kind, [&] { queue.copy(to, from); });
}

// The device was idle at the first mark, so that mark ties its clock to the host's.
void DeviceClock::report() {
  ++trips_;
  const std::vector<Span> spans = std::exchange(spans_, {});
  for (const Span& span : spans)
    add_device_time(span.kind, since_first_.seconds() - span.start->seconds_since(*spans[0].start),
                    span.end->seconds_since(*span.start), static_cast<double>(one_in_));
}

Stream::Stream(const Platform& where, Use use)
    : platform(where),
      work(where.make_queue(use == Use::inference ? Platform::Priority::high : Platform::Priority::normal)),
      clock(use == Use::inference ? 16 : 1) {}

Stream::~Stream() { finish_quietly(*work); }

void Stream::upload(const Tensor& to, const Tensor& staged) {
  platform.is_host() ? work->copy(to, staged) : clock.copy(*work, DeviceWork::upload, to, staged);
}

void Stream::download(const Tensor& staged, const Tensor& from) {
  platform.is_host() ? work->copy(staged, from) : clock.copy(*work, DeviceWork::download, staged, from);
}

void Stream::wait() {
  work->finish();
  if (!platform.is_host()) clock.report();
}

void Stream::write(const Tensor& to, const Tensor& host) {
  const Tensor staged = platform.is_host() ? host : platform.staging(host.sizes(), host.scalar_type()).copy_(host);
  upload(to, staged);
  wait();
}

Tensor Stream::read(const Tensor& from) {
  Tensor staged = platform.staging(from.sizes(), from.scalar_type());
  download(staged, from);
  wait();
  return staged;
}

std::vector<float> Stream::read_floats(const Tensor& from) {
  const Tensor host = read(from);
  return {host.data_ptr<float>(), host.data_ptr<float>() + host.numel()};
}

// The work waits for every copy.
Uploads::~Uploads() { finish_quietly(*streams_.work); }

Tensor Uploads::send(std::int64_t count, const std::function<void(const Tensor& host)>& fill) {
  const Platform& platform = streams_.platform;
  slots_[last_].used = streams_.work->mark();
  if (!platform.is_host()) last_ = (last_ + 1) % slots_.size();
  Slot& slot = slots_[last_];
  await(slot.copied);
  if (!slot.host.defined() || slot.host.numel() < count) {
    await(slot.used);
    slot = {};
    streams_.copies->run([&] { slot.device = at::empty({count}, platform.floats().dtype(type_)); });
    slot.host = platform.is_host() ? slot.device : platform.staging({count}, type_);
  }
  const Tensor host = slot.host.narrow(0, 0, count);
  Tensor device = slot.device.narrow(0, 0, count);
  fill(host);
  if (platform.is_host()) return device;
  streams_.copies->wait_for(slot.used);
  streams_.clock.copy(*streams_.copies, DeviceWork::upload, device, host);
  slot.copied = streams_.copies->mark();
  streams_.work->wait_for(slot.copied);
  return device;
}

// The pass that comes just before a capture makes this thread's handles and tunes cuDNN, which no capture may do.
void GraphCache::run(Queue& queue, const std::vector<std::size_t>& key, const Work& work) {
  ++runs_;
  if (captured_ == most_ && !(entries_.contains(key) && entries_[key].replay)) {
    if (!has_stale_graph()) return queue.run(work);
    queue.finish();
    clear();
  }
  Entry& entry = entries_[key];
  entry.last_run = runs_;
  if (entry.replay) return queue.run(entry.replay);
  queue.run(work);
  if (entry.seen == 2 || ++entry.seen < 2) return;
  try {
    entry.replay = queue.capture(work);
    ++captured_;
  } catch (const c10::Error& error) {
    if (!is_out_of_memory(error))
      throw Error(std::string("a graph could not be captured; try run.graphs=false. LibTorch says: ") +
                  error.what_without_backtrace());
    notice("there is no memory for another graph, so that work is launched piece by piece");
  }
}

bool GraphCache::has_stale_graph() const {
  constexpr std::size_t runs_until_stale = 256;
  return std::ranges::any_of(entries_, [this](const auto& each) {
    return each.second.replay && each.second.last_run + runs_until_stale < runs_;
  });
}

void GraphCache::clear() {
  entries_.clear();
  captured_ = 0;
}

}  // namespace rollick::libtorch
