#include "sweep/solve/solve.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/os/signals.h"
#include "core/text.h"
#include "envs/registry.h"
#include "sweep/solve/search.h"
#include "train/stored_paths.h"

namespace rollick {
namespace {

/// The cores of this rank.
std::size_t own_cores(std::size_t threads) {
  return threads > 0 ? threads : std::max<std::size_t>(usable_cores() / Cluster::current().count_on_cores(), 1);
}

SolveState read_state(const Path& folder) {
  const Path path = folder / solve_name;
  SolveState state = SolveState::parse(read_file(path, 1'000'000'000), path.string());
  state.plan.folder = folder;
  state.plan.env = relocated_env(state.plan.env, state.plan.first_folder, folder);
  return state;
}

/// `open` gives the first rank its state and the lock on its folder.
template <typename Open>
Solution open_and_search(const Open& open, std::size_t threads, bool quiet) {
  const Stopwatch since_start;
  const NoticeFilter filter(quiet ? NoticeFilter::Show::none : NoticeFilter::Show::once);
  Cluster& ranks = Cluster::join();
  std::optional<FolderLock> lock;
  std::optional<SolveState> state;
  std::string folder;
  ranks.run_sharing_errors([&] {
    if (!ranks.is_first()) return;
    const std::size_t cores = own_cores(threads);
    const std::size_t count = ranks.count();
    const Cluster::Alone alone;
    state = open(lock, cores, count);
    folder = state->plan.folder.string();
  });
  std::string text = state ? state->text() : "";
  ranks.broadcast(folder);
  ranks.broadcast(text);
  ranks.run_sharing_errors([&] {
    if (ranks.is_first()) return;
    state = SolveState::parse(text, "what rank 0 sent");
    state->plan.folder = folder;
    if (!std::filesystem::is_directory(folder))
      throw InputError(fmt::format("ranks share solve's trials through its folder, but {} is not here", folder));
  });
  if (state->winner && !is_unfinished_solve(folder)) return {std::move(*state), 0};
  const StopSignals signals;
  std::optional<Solution> solution;
  ranks.run_or_end_job([&] { solution = search(std::move(*state), {own_cores(threads), since_start, quiet}); });
  ranks.run_sharing_errors([] {});  // A launcher may end the job as soon as one rank has left it.
  return std::move(*solution);
}

}  // namespace

Solution solve(const SolveRequest& request, const Path& out) {
  const auto open = [&](std::optional<FolderLock>& lock, std::size_t cores, std::size_t ranks) {
    const std::string signature = signature_of(request);
    if (std::error_code ignored; !out.empty() && std::filesystem::exists(out / solve_name, ignored)) {
      lock.emplace(out);
      SolveState state = read_state(out);
      if (state.signature == signature) return state;
      throw InputError(
          fmt::format("{} already holds another search; continue that with 'rollick resume', or choose another --out",
                      out.string()));
    }
    Cost spent;
    SolveState state{SolvePlan::make(request, cores, ranks, spent), signature, spent};
    state.alive.resize(state.plan.trials.size());
    std::iota(state.alive.begin(), state.alive.end(), 0);
    ClaimedFolder claimed =
        claim_folder(out, "solve-" + short_env_name(state.plan.env), solve_name, [&](const Path& path) {
          state.plan.folder = path;
          state.plan.first_folder = real_folder(path);
          return state.text();
        });
    lock.emplace(std::move(claimed.lock));
    return state;
  };
  return open_and_search(open, request.threads, request.quiet);
}

Solution resume_solve(const Path& folder, std::size_t threads, bool quiet) {
  const auto open = [&](std::optional<FolderLock>& lock, std::size_t /*cores*/, std::size_t /*ranks*/) {
    lock.emplace(folder);
    SolveState state = read_state(folder);
    finalized_setup(state.plan.request_for(state.alive.empty() ? 0 : state.alive[0]));  // The env must still be there.
    return state;
  };
  return open_and_search(open, threads, quiet);
}

}  // namespace rollick
