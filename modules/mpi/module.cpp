// Ranks on MPI. Its default handler ends the job if a call fails, so none is checked here.

#include <mpi.h>

#include <cstdlib>
#include <cstring>
#include <numeric>

#include "train/distributed/transport.h"

namespace rollick {
namespace {

/// MPI counts in ints.
template <typename T, typename Send>
void in_pieces(std::span<T> all, const Send& send) {
  constexpr std::size_t most = 1 << 27;
  for (std::size_t first = 0; first < all.size(); first += most)
    send(&all[first], static_cast<int>(std::min(most, all.size() - first)));
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int started = 0;
    MPI_Initialized(&started);  // By mpi4py, perhaps.
    if (started == 0) {
      int level = 0;
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
      static_cast<void>(std::atexit([] {
        int finished = 0;
        MPI_Finalized(&finished);
        if (finished == 0) MPI_Finalize();
      }));
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &world_);
    MPI_Comm_set_errhandler(world_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(world_, &index_);
    MPI_Comm_size(world_, &count_);
  }

  std::size_t index() const override { return static_cast<std::size_t>(index_); }
  std::size_t count() const override { return static_cast<std::size_t>(count_); }

  void add_up(std::span<float> values) override { reduce(values, MPI_FLOAT); }
  void add_up(std::span<double> values) override { reduce(values, MPI_DOUBLE); }

  std::string gather(std::string_view own) override {
    const auto size = static_cast<int>(own.size());
    std::vector<int> sizes(count());
    MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, world_);
    std::vector<int> starts(count() + 1);
    std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
    std::string all(static_cast<std::size_t>(starts.back()), '\0');
    MPI_Allgatherv(own.data(), size, MPI_BYTE, all.data(), sizes.data(), starts.data(), MPI_BYTE, world_);
    return all;
  }

  std::string collect(std::string_view own) override {
    std::string all(own);
    const std::vector<std::size_t> sizes = gathered(std::vector{own.size()});
    if (!is_first())
      in_pieces(std::span(own), [this](const char* data, int size) { MPI_Send(data, size, MPI_BYTE, 0, 0, world_); });
    for (int rank = 1; is_first() && rank < count_; ++rank) {
      const std::size_t coming = sizes[static_cast<std::size_t>(rank)];
      all.resize(all.size() + coming);
      in_pieces(std::span(all).last(coming),
                [&](char* data, int size) { MPI_Recv(data, size, MPI_BYTE, rank, 0, world_, MPI_STATUS_IGNORE); });
    }
    return all;
  }

  void broadcast(std::string& bytes) override {
    std::uint64_t whole = bytes.size();
    MPI_Bcast(&whole, 1, MPI_UINT64_T, 0, world_);
    bytes.resize(whole);
    in_pieces(std::span(bytes), [this](char* data, int size) { MPI_Bcast(data, size, MPI_BYTE, 0, world_); });
  }

 private:
  template <typename T>
  void reduce(std::span<T> values, MPI_Datatype type) {
    in_pieces(values, [&](T* data, int size) { MPI_Allreduce(MPI_IN_PLACE, data, size, type, MPI_SUM, world_); });
  }

  MPI_Comm world_ = MPI_COMM_NULL;
  int index_ = 0;
  int count_ = 1;
};

}  // namespace

extern "C" void rollick_module(TransportHost& host) {
  if (std::strcmp(host.build, TransportHost().build) != 0) return;
  static MpiRanks ranks;
  host.ranks = &ranks;
}

}  // namespace rollick
