#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/ranks.h"
#include "report/rank_profile.h"

namespace rollick {

/// This process among the ranks of its job. It counts what it sends, and ends the job if the others do not answer.
class Cluster final : public Ranks {
 public:
  /// Under a launcher, the first call joins the job, and silences all ranks but the first. Throws InputError if the mpi
  /// module is not there.
  static Cluster& join();

  /// A single process, until `join` is called.
  static Cluster& current();

  /// While this lives, `join` and `current` give the calling thread a single process, so that it can run work of its
  /// own.
  class Alone {
   public:
    Alone();
    Alone(const Alone&) = delete;
    Alone& operator=(const Alone&) = delete;
    ~Alone();

   private:
    std::unique_ptr<Cluster> own_;
    Cluster* earlier_;
  };

  std::size_t index() const override { return transport_->index(); }
  std::size_t count() const override { return transport_->count(); }
  void add_up(std::span<float> values) override;
  void add_up(std::span<double> values) override;
  std::string gather(std::string_view own) override;
  std::string collect(std::string_view own) override;
  void broadcast(std::string& bytes) override;

  /// Every rank's text, which has no zero byte.
  std::vector<std::string> gather_texts(const std::string& own);

  const std::vector<std::string>& hosts() const { return hosts_; }  ///< Of each rank.
  std::size_t index_on_host() const { return index_on_host_; }
  std::size_t count_on_host() const { return count_on_host_; }
  std::size_t count_on_cores() const { return count_on_cores_; }  ///< Ranks bound to the same cores as this one.

  const Traffic& traffic() const { return traffic_; }
  void restart_traffic() { traffic_ = {}; }
  void set_timeout(double seconds) { timeout_ = seconds; }

  /// `work` makes no call to the other ranks. If it throws on any rank, every rank throws the first such error.
  void run_sharing_errors(const std::function<void()>& work);

  /// An error in `work` ends the whole job, since the others may be waiting for this rank.
  void run_or_end_job(const std::function<void()>& work) const;

 private:
  template <typename Call>
  void exchange(Traffic::Kind& kind, std::size_t bytes, const Call& call);
  void connect();
  [[noreturn]] void watch() const;
  [[noreturn]] void end_job(const std::string& cause) const;

  Ranks* transport_ = &Ranks::alone();
  std::vector<std::string> hosts_{""};
  std::size_t index_on_host_ = 0;
  std::size_t count_on_host_ = 1;
  std::size_t count_on_cores_ = 1;
  Traffic traffic_;
  std::atomic<double> timeout_ = 600;
  std::atomic<std::uint64_t> exchange_phase_ = 0;  ///< Goes up as an exchange starts and ends, so it is odd during one.
};

/// Maps "cuda:0" to this rank's own GPU, among the `gpus` that it sees.
std::string device_of_rank(const std::string& device, std::size_t index_on_host, std::size_t gpus);

}  // namespace rollick
