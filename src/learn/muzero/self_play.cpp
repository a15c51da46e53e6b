#include "learn/muzero/self_play.h"

#include <algorithm>
#include <cmath>

#include "rollick/error.h"

namespace rollick {
namespace {

std::size_t trees_at_once(std::size_t envs, std::size_t largest_batch) {
  const std::size_t batches = (envs + largest_batch - 1) / largest_batch;
  return (envs + batches - 1) / batches;
}

}  // namespace

MuZeroWorker::MuZeroWorker(Shared& shared, const EnvSource& env, const EnvBatch& batch)
    : TrainingWorker(env.game() != nullptr ? std::make_unique<SelfPlayGames>(*env.game(), batch) : env.make(batch),
                     batch.seed),
      shared_(shared),
      first_(batch.indices.first - shared.first_env),
      games_(dynamic_cast<SelfPlayGames*>(&own_envs())),
      planner_(shared.policy, shared.options.search, trees_at_once(rows().count, shared.options.search.batch)),
      actions_(rows().count, 1, Matrix::Rows::tight) {}

char* MuZeroWorker::record_of(std::size_t step, std::size_t row) {
  return &shared_.records[(step * shared_.options.envs + first_ + row) * shared_.layout.size()];
}

void MuZeroWorker::begin(Zone& zone) {
  zone.next(Activity::inference, "take weights");
  planner_.model().load(shared_.policy);
  reanalyze(zone);
}

// Each env takes a run of steps, so that the values which one target adds up are renewed together.
void MuZeroWorker::reanalyze(Zone& zone) {
  const MuZeroOptions& options = shared_.options;
  Replay& replay = shared_.replay;
  const std::size_t held = replay.count() / options.envs;
  const auto due = [&](std::int64_t added) {
    return std::floor(options.reanalyze * static_cast<double>(added) / static_cast<double>(options.envs));
  };
  const std::size_t length = std::min(
      held, static_cast<std::size_t>(due(replay.added() + static_cast<std::int64_t>(options.horizon * options.envs)) -
                                     due(replay.added())));
  if (length == 0) return;

  zone.next(Activity::search, "reanalyze");
  std::vector<std::size_t> starts;
  for (Random& random : randoms())
    starts.push_back(static_cast<std::size_t>(random.below(static_cast<int>(held - length + 1))));
  const std::int64_t oldest = replay.added() - static_cast<std::int64_t>(replay.count());
  for (std::size_t step = 0; step < length; ++step) {
    const auto old_record = [&](std::size_t row) {
      return replay.at(oldest + static_cast<std::int64_t>((starts[row] + step) * options.envs + first_ + row));
    };
    const auto ask = [&](std::size_t row, Planner::SearchInput& input) {
      shared_.layout.write_search_input(old_record(row), input);
      input.random = &randoms()[row];
    };
    planner_.plan(rows().count, false, ask, [&](std::size_t row, const Decision& decision) {
      shared_.layout.set_search(old_record(row), decision);
    });
  }
}

ConstMatrixView MuZeroWorker::act(Zone& zone) {
  if (std::ranges::count(buffers().acting, 0) > 0)
    throw InputError(
        "muzero needs an action at every step, which a vector env that resets in the next step does not take; pass a "
        "function that makes one env");
  zone.next(Activity::search, "plan");
  const StepRecords& layout = shared_.layout;
  const bool gumbel = shared_.options.search.rule == "gumbel";  // Gumbel search's best move is already a sample.
  const auto ask = [&](std::size_t row, Planner::SearchInput& input) {
    char* bytes = record_of(steps_taken(), row);
    games_ != nullptr ? layout.set_position(bytes, games_->game(row).state)
                      : layout.set_position(bytes, buffers(), row);
    layout.write_search_input(bytes, input);
    input.random = &randoms()[row];
  };
  planner_.plan(rows().count, true, ask, [&](std::size_t row, const Decision& decision) {
    Random& random = randoms()[row];
    const bool explores = random.uniform() < shared_.options.random_moves;
    const int action = explores ? decision.any(random) : (gumbel ? decision.best : decision.drawn_by_share(random));
    char* bytes = record_of(steps_taken(), row);
    StepRecords::set_step(
        bytes, {.action = action, .explored = static_cast<std::uint8_t>(explores && action != decision.best)});
    layout.set_search(bytes, decision);
    actions_[row][0] = static_cast<float>(action);
  });
  return actions_;
}

void MuZeroWorker::record(Zone& /*zone*/) {
  for (std::size_t row = 0; row < rows().count; ++row) {
    char* bytes = record_of(steps_taken() - 1, row);
    StepRecords::Step step = StepRecords::step(bytes);
    if (buffers().ended(row))
      step.ending =
          buffers().terminated[row] != 0 ? StepRecords::EpisodeEnd::terminated : StepRecords::EpisodeEnd::truncated;
    if (games_ != nullptr) {
      const SelfPlayGames::Step& played = games_->last_step(row);
      step.seat = static_cast<std::uint8_t>(played.seat);
      step.outcome = played.outcome;
      StepRecords::set_rewards(bytes, played.returns);
    } else {
      step.outcome = 0;  // An env does not say when chance moves, so every step counts as having an outcome.
      StepRecords::set_rewards(bytes, {&buffers().rewards[row], 1});
    }
    StepRecords::set_step(bytes, step);
  }
}

// The next record of each env will be of another episode, so no target may reach past the last one.
void MuZeroWorker::forget_episodes() {
  Replay& replay = shared_.replay;
  for (std::size_t row = 0; replay.count() > 0 && row < rows().count; ++row) {
    char* bytes = replay.at(replay.added() - static_cast<std::int64_t>(shared_.options.envs - first_ - row));
    StepRecords::Step step = StepRecords::step(bytes);
    if (step.ending == StepRecords::EpisodeEnd::none) step.ending = StepRecords::EpisodeEnd::truncated;
    StepRecords::set_step(bytes, step);
  }
}

}  // namespace rollick
