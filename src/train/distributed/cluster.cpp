#include "train/distributed/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "core/modules.h"
#include "core/os/launch.h"
#include "core/os/system.h"
#include "core/text.h"
#include "core/zones.h"
#include "train/distributed/transport.h"

namespace rollick {
namespace {

thread_local Cluster* lone_cluster = nullptr;

Ranks& load_transport() {
  const Module module{"mpi", "mpi", "starting as one of several ranks", ". For separate runs, set ROLLICK_MPI=0"};
  TransportHost host;
  module.enter(host);
  if (host.ranks == nullptr) throw module.mismatch();
  if (host.ranks->count() == 1)
    throw module.refusal("whose MPI does not see the others; use that MPI's own mpirun, or srun --mpi=pmix");
  return *host.ranks;
}

}  // namespace

Cluster::Alone::Alone() : own_(std::make_unique<Cluster>()), earlier_(lone_cluster) {
  own_->index_on_host_ = current().index_on_host_;  // It decides the GPU.
  lone_cluster = own_.get();
}

Cluster::Alone::~Alone() { lone_cluster = earlier_; }

Cluster& Cluster::current() {
  if (lone_cluster != nullptr) return *lone_cluster;
  static auto* const cluster = new Cluster();  // Never freed, since its watcher never ends.
  return *cluster;
}

Cluster& Cluster::join() {
  if (lone_cluster != nullptr) return *lone_cluster;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Cluster& cluster = current();
  if (cluster.count() == 1 && launched_as_rank()) cluster.connect();
  return cluster;
}

void Cluster::connect() {
  transport_ = &load_transport();
  if (!is_first()) silence_standard_error();
  std::thread([this] { watch(); }).detach();
  hosts_ = gather_texts(host_name());
  const std::vector<std::string> cores = gather_texts(bound_cores());
  count_on_host_ = count_on_cores_ = 0;
  for (std::size_t rank = 0; rank < count(); ++rank) {
    if (hosts_[rank] != hosts_[index()]) continue;
    if (rank == index()) index_on_host_ = count_on_host_;
    ++count_on_host_;
    if (cores[rank] == cores[index()]) ++count_on_cores_;
  }
}

// Counts its own sleeps, so that time in which the whole job was suspended does not count towards the timeout.
void Cluster::watch() const {
  constexpr std::chrono::duration<double> interval(0.1);
  double waited = 0;
  for (std::uint64_t seen = 0;;) {
    std::this_thread::sleep_for(interval);
    const std::uint64_t now = exchange_phase_;
    waited = now % 2 == 1 && now == seen ? waited + interval.count() : 0;
    seen = now;
    if (waited > timeout_)
      end_job(fmt::format("another rank has not answered in {} (run.rank_timeout)", as_duration(timeout_)));
  }
}

void Cluster::end_job(const std::string& cause) const {
  exit_with_message(
      fmt::format("error: rank {} of {}, on {}: {}\n", index(), count(), host_name(), for_terminal(cause)));
}

template <typename Call>
void Cluster::exchange(Traffic::Kind& kind, std::size_t bytes, const Call& call) {
  if (count() == 1) return call();
  const Zone zone(Activity::waiting, "wait for ranks");
  const Stopwatch clock;
  ++exchange_phase_;
  call();
  ++exchange_phase_;
  traffic_.seconds += clock.seconds();
  kind = {kind.calls + 1, kind.bytes + static_cast<double>(bytes)};
}

void Cluster::add_up(std::span<float> values) {
  exchange(traffic_.sums, values.size_bytes(), [&] { transport_->add_up(values); });
}

void Cluster::add_up(std::span<double> values) {
  exchange(traffic_.sums, values.size_bytes(), [&] { transport_->add_up(values); });
}

std::string Cluster::gather(std::string_view own) {
  std::string all;
  exchange(traffic_.gathers, own.size(), [&] { all = transport_->gather(own); });
  return all;
}

std::string Cluster::collect(std::string_view own) {
  std::string all;
  exchange(traffic_.saves, own.size(), [&] { all = transport_->collect(own); });
  return all;
}

void Cluster::broadcast(std::string& bytes) {
  exchange(traffic_.saves, bytes.size(), [&] { transport_->broadcast(bytes); });
}

std::vector<std::string> Cluster::gather_texts(const std::string& own) {
  std::vector<std::string> texts(1);
  for (const char letter : gather(own.c_str() + std::string(1, '\0'))) {
    if (letter == '\0') {
      texts.emplace_back();
    } else {
      texts.back() += letter;
    }
  }
  texts.pop_back();
  return texts;
}

void Cluster::run_sharing_errors(const std::function<void()>& work) {
  if (count() == 1) return work();
  std::string failure;  // Its kind, then its message.
  try {
    work();
  } catch (const InputError& error) {
    failure = std::string("I") + error.what();
  } catch (const std::exception& error) {
    failure = std::string("E") + error.what();
  }
  const std::vector<std::string> all = gather_texts(failure);
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank].empty()) continue;
    const std::string message =
        (rank > 0 ? fmt::format("rank {}, on {}: ", rank, hosts_[rank]) : "") + all[rank].substr(1);
    if (all[rank][0] == 'I') throw InputError(message);
    throw Error(message);
  }
}

void Cluster::run_or_end_job(const std::function<void()>& work) const {
  if (count() == 1) return work();
  try {
    work();
  } catch (const std::exception& error) {
    end_job(error.what());
  }
}

std::string device_of_rank(const std::string& device, std::size_t index_on_host, std::size_t gpus) {
  return device == "cuda:0" && gpus > 0 ? fmt::format("cuda:{}", index_on_host % gpus) : device;
}

}  // namespace rollick
