#include "learn/muzero/self_play.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace rollick {

Actors::Actors(const MuZeroOptions& options, std::size_t all_envs, const StepRecords& layout,
               const LearnerContext& context, const Policy& policy)
    : options_(options),
      layout_(layout),
      env_(context.env),
      threads_(context.threads),
      ranks_(context.ranks),
      all_envs_(all_envs),
      lanes_(env_.info().foreign ? 1 : std::min(options.envs, threads_.size())),
      records_(options.horizon * options.envs * layout.size(), 0),
      tally_(options.envs) {
  const Range own = ranks_.share_of(all_envs);
  for (std::size_t env = own.first; env < own.end(); ++env)
    randoms_.push_back(generator(context.seed, env, Purpose::training_actions));
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    const Range envs = Range{0, options.envs}.part(index, lanes_.size());
    const std::size_t batches = (envs.count + options.search.batch - 1) / options.search.batch;
    lanes_[index] = {envs,
                     make_world(env_, layout, {own.part(index, lanes_.size()), context.seed, Purpose::training_envs}),
                     std::make_unique<Planner>(policy, options.search, (envs.count + batches - 1) / batches)};
  }
}

// Each env takes a run of steps, so that the values which one target adds up are renewed together.
void Actors::reanalyze(Lane& lane, Replay& replay) {
  const std::size_t held = replay.count() / options_.envs;
  const auto due = [&](std::int64_t added) {
    return std::floor(options_.reanalyze * static_cast<double>(added) / static_cast<double>(options_.envs));
  };
  const std::size_t length = std::min(
      held, static_cast<std::size_t>(due(replay.added() + static_cast<std::int64_t>(options_.horizon * options_.envs)) -
                                     due(replay.added())));
  if (length == 0) return;
  const Zone zone(Activity::search, "reanalyze");
  std::vector<std::size_t> starts;
  for (std::size_t env = lane.envs.first; env < lane.envs.end(); ++env)
    starts.push_back(static_cast<std::size_t>(randoms_[env].below(static_cast<int>(held - length + 1))));
  const std::int64_t oldest = replay.added() - static_cast<std::int64_t>(replay.count());
  for (std::size_t step = 0; step < length; ++step) {
    const auto record = [&](std::size_t i) {
      return replay.at(oldest + static_cast<std::int64_t>((starts[i] + step) * options_.envs + lane.envs.first + i));
    };
    const auto ask = [&](std::size_t i, Planner::SearchInput& input) {
      layout_.write_search_input(record(i), input);
      input.random = &randoms_[lane.envs.first + i];
    };
    lane.planner->plan(lane.envs.count, false, ask,
                       [&](std::size_t i, const Decision& decision) { layout_.set_search(record(i), decision); });
  }
}

void Actors::act(Lane& lane, char* records) {
  Zone zone(Activity::env, "observe");
  lane.world->write_situations(records);
  zone.next(Activity::search, "plan");
  const bool gumbel = options_.search.rule == "gumbel";  // Its best move is already a draw.
  const auto ask = [&](std::size_t i, Planner::SearchInput& input) {
    layout_.write_search_input(records + i * layout_.size(), input);
    input.random = &randoms_[lane.envs.first + i];
  };
  lane.planner->plan(lane.envs.count, true, ask, [&](std::size_t i, const Decision& decision) {
    Random& random = randoms_[lane.envs.first + i];
    const bool explores = random.uniform() < options_.random_moves;
    const int action = explores ? decision.any(random) : (gumbel ? decision.best : decision.drawn_by_share(random));
    char* record = records + i * layout_.size();
    StepRecords::set_step(
        record, {.action = action, .explored = static_cast<std::uint8_t>(explores && action != decision.best)});
    layout_.set_search(record, decision);
  });
  zone.next(Activity::env, "env step");
  lane.world->step(records);
}

void Actors::play(const Policy& policy, Replay& replay) {
  Zone zone(Activity::search, "self-play");
  threads_.for_each(lanes_.size(), [&](std::size_t index, std::size_t) {
    Lane& lane = lanes_[index];
    {
      const Zone loading(Activity::inference, "take weights");
      lane.planner->model().load(policy);
    }
    reanalyze(lane, replay);
    for (std::size_t step = 0; step < options_.horizon; ++step)
      act(lane, &records_[(step * options_.envs + lane.envs.first) * layout_.size()]);
  });
  zone.next(Activity::learning, "replay");
  tally();
  replay.add(records_);
}

void Actors::tally() {
  std::vector<Episode> ended;
  for (std::size_t i = 0; i < options_.horizon * options_.envs; ++i) {
    const char* record = &records_[i * layout_.size()];
    const std::size_t env = i % options_.envs;
    tally_.rewards[env] += StepRecords::reward(record, 0);
    ++tally_.lengths[env];
    if (const Rules* rules = env_.game()) rules->check_length(static_cast<std::size_t>(tally_.lengths[env]));
    if (StepRecords::step(record).ending == StepRecords::Ending::none) continue;
    ended.push_back({std::exchange(tally_.rewards[env], 0), std::exchange(tally_.lengths[env], 0)});
    ++ended_;
  }
  for (const Episode& episode : ranks_.gathered(ended)) episodes_.add(episode);
}

SearchCounts Actors::counts() const {
  SearchCounts total{.games = ended_};
  for (const Lane& lane : lanes_) total += lane.planner->counts();
  return total;
}

std::string Actors::saved_worlds() const {
  std::string bytes;
  for (const Lane& lane : lanes_) bytes += lane.world->save();
  return bytes;
}

void Actors::save(Archive& archive) const {
  ranks_.put_shared(archive, "envs.records", saved_worlds());
  ranks_.put_shared(archive, "envs.action_generators", randoms_);
  ranks_.put_shared(archive, "envs.episode_returns", tally_.rewards);
  ranks_.put_shared(archive, "envs.episode_lengths", tally_.lengths);
  episodes_.save(archive);
}

void Actors::load(const Archive& archive, Replay& replay) {
  std::string bytes = saved_worlds();
  ranks_.get_shared(archive, "envs.records", bytes, all_envs_);
  const std::size_t each = bytes.size() / options_.envs;
  for (const Lane& lane : lanes_)
    lane.world->load(std::string_view(bytes).substr(lane.envs.first * each, lane.envs.count * each));
  ranks_.get_shared(archive, "envs.action_generators", randoms_, all_envs_);
  ranks_.get_shared(archive, "envs.episode_returns", tally_.rewards, all_envs_);
  ranks_.get_shared(archive, "envs.episode_lengths", tally_.lengths, all_envs_);
  episodes_.load(archive);
  if (!env_.info().foreign) return;
  tally_.clear();
  for (std::size_t back = 1; back <= std::min(options_.envs, replay.count()); ++back) {
    char* record = replay.at(replay.added() - static_cast<std::int64_t>(back));
    StepRecords::Step step = StepRecords::step(record);
    if (step.ending == StepRecords::Ending::none) step.ending = StepRecords::Ending::cut;
    StepRecords::set_step(record, step);
  }
}

}  // namespace rollick
