#include "domains/rocket_league/env/env.h"

#include <algorithm>
#include <utility>

#include "core/bytes.h"
#include "core/zones.h"
#include "domains/rocket_league/env/physics.h"
#include "domains/rocket_league/env/replay.h"
#include "domains/rocket_league/env/reward_function.h"

namespace rollick::rocket_league {
namespace {

/// What all batches share.
struct SharedState {
  explicit SharedState(const MatchOptions& given)
      : options(given),
        observation(options.interface.checked_observation()),
        start(part_named(all_starts(), "env.start", options.start)),
        reward_function(options),
        make_arena(load_physics(options.meshes)) {}

  MatchOptions options;
  Observation observation;
  Start start;
  RewardFunction reward_function;
  MakeArena make_arena;
  mutable std::atomic<std::int64_t> episodes = 0;  ///< This and the next two are of training, for the metrics.
  mutable std::atomic<std::int64_t> goals = 0;
  mutable std::atomic<std::int64_t> cars_that_touched = 0;
};

class RocketLeagueVecEnv final : public VecEnv {
 public:
  RocketLeagueVecEnv(std::shared_ptr<const SharedState> shared, EnvInfo env_info, const EnvBatch& batch)
      : VecEnv(std::move(env_info), batch.indices),
        shared_(std::move(shared)),
        options_(shared_->options),
        cars_(2 * options_.team_size),
        training_(batch.purpose == Purpose::training_envs),
        one_episode_(batch.one_episode),
        replay_(dynamic_cast<ReplayPage*>(batch.renderer)) {
    for (std::size_t index = batch.indices.first; index < batch.indices.end(); ++index) {
      Match& match = matches_.emplace_back(
          Match{generator(batch.seed, index, batch.purpose), shared_->make_arena(options_.team_size)});
      match.now.cars.resize(cars_);
      match.before.cars.resize(cars_);
      begin(match);
    }
    if (replay_ != nullptr) replay_->add(matches_[0].now, true);
  }

  std::string save() const override {
    std::string records;
    for (const Match& match : matches_) records += bytes_of(std::span(&match.random, 1));
    return records;
  }

  void load(std::string_view records) override {
    for (Match& match : matches_) {
      take_bytes(records, std::span(&match.random, 1));
      begin(match);
    }
  }

 private:
  struct Episode {
    std::int64_t steps = 0;
    std::size_t untouched_ticks = 0;
    std::array<int, 2> goals{};
    std::array<bool, 6> touched{};
  };

  struct Match {
    Random random;
    std::unique_ptr<Arena> arena;
    State before{};
    State now{};
    std::array<Controls, 6> controls{};
    Episode episode{};
    bool finished = false;
  };

  void reset_arena(Match& match, bool from_kickoff) const {
    kick_off(match.now, match.random);
    if (!from_kickoff) shared_->start(match.now, match.random);
    if (match.now.cars.size() != cars_) throw Error("a start state may not add or remove cars");
    match.arena->set(match.now);
    match.arena->read(match.now);
    match.controls = {};
  }

  void begin(Match& match) const {
    reset_arena(match, false);
    match.episode = {};
  }

  void write_rows(const State& state, std::size_t first_row, Matrix& observations, Matrix& masks) const {
    for (std::size_t car = 0; car < cars_; ++car) {
      const std::span row = observations.view().row(first_row + car);
      std::ranges::fill(row, 0.0F);
      shared_->observation.write(state, car, row);
      if (masks.rows() == 0) continue;
      const ActionMask& useful = useful_actions(state.cars[car]);
      std::copy(useful.begin(), useful.end(), masks[first_row + car]);
    }
  }

  void write_observations(EnvBuffers& out) override {
    for (std::size_t i = 0; i < matches_.size(); ++i)
      write_rows(matches_[i].now, i * cars_, out.observations, out.masks);
  }

  void simulate(Match& match, const float* actions) const {
    const Zone zone(Activity::env, "physics");
    const Interface& interface = options_.interface;
    const std::uint64_t seeds = match.random.bits();
    match.arena->advance(match.controls, interface.action_delay, static_cast<std::uint32_t>(seeds));
    for (std::size_t car = 0; car < cars_; ++car)
      match.controls[car] = action_table()[static_cast<std::size_t>(actions[car])];
    match.arena->advance(match.controls, interface.tick_skip - interface.action_delay,
                         static_cast<std::uint32_t>(seeds >> 32));
  }

  void update_episode(Episode& episode, const State& now) const {
    ++episode.steps;
    episode.untouched_ticks += options_.interface.tick_skip;
    if (now.scorer >= 0) ++episode.goals[static_cast<std::size_t>(now.scorer)];
    for (std::size_t car = 0; car < cars_; ++car) {
      if (!now.cars[car].touched) continue;
      episode.touched[car] = true;
      episode.untouched_ticks = 0;
    }
  }

  bool is_out_of_time(const Episode& episode) const {
    return (info().spec.max_steps > 0 && episode.steps >= info().spec.max_steps) ||
           (options_.no_touch_seconds > 0 &&
            static_cast<double>(episode.untouched_ticks) >= 120 * options_.no_touch_seconds);
  }

  void end(Match& match, std::size_t first_row, EnvBuffers& out) const {
    const Episode& episode = match.episode;
    write_rows(match.now, first_row, out.final_observations, out.final_masks);
    for (std::size_t car = 0; car < cars_; ++car) {
      out.results[first_row + car][0] = static_cast<float>(episode.goals[car / options_.team_size]);
      out.results[first_row + car][1] = episode.touched[car] ? 1 : 0;
    }
    if (training_) {
      ++shared_->episodes;
      shared_->goals += episode.goals[0] + episode.goals[1];
      shared_->cars_that_touched += std::count(episode.touched.begin(), episode.touched.end(), true);
    }
    match.finished = one_episode_;
    begin(match);
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    for (std::size_t i = 0; i < matches_.size(); ++i) {
      Match& match = matches_[i];
      if (match.finished) continue;
      const std::size_t row = i * cars_;
      simulate(match, actions[row]);
      std::swap(match.before, match.now);
      match.arena->read(match.now);
      shared_->reward_function.compute(match.before, match.now, {&out.rewards[row], cars_}, reward_sums_);
      update_episode(match.episode, match.now);
      if (replay_ != nullptr) replay_->add(match.now, false);
      const bool scored = match.now.scorer >= 0;
      std::fill_n(&out.terminated[row], cars_, scored && options_.goal_ends ? 1 : 0);
      std::fill_n(&out.truncated[row], cars_, is_out_of_time(match.episode) ? 1 : 0);
      if (scored && !options_.goal_ends) reset_arena(match, true);
      if (out.ended(row)) end(match, row, out);
      write_rows(match.now, row, out.observations, out.masks);
    }
    if (training_) shared_->reward_function.report(reward_sums_);
  }

  std::shared_ptr<const SharedState> shared_;
  const MatchOptions& options_;
  std::size_t cars_;
  bool training_;
  bool one_episode_;
  ReplayPage* replay_;
  std::vector<Match> matches_;
  RewardFunction::BatchSums reward_sums_;
};

class RocketLeague final : public BatchedEnv {
 public:
  explicit RocketLeague(const MatchOptions& options) : shared_(std::make_shared<SharedState>(options)) {}

  EnvInfo info() const override {
    constexpr std::size_t match_ticks = std::size_t{5} * 60 * 120;
    const Observation& observation = shared_->observation;
    const Interface& interface = shared_->options.interface;
    return {.name = env_name,
            .spec = {.observation = {Field::real(interface.observation, std::vector(observation.size, -INFINITY),
                                                 std::vector(observation.size, INFINITY))},
                     .actions = ActionSpace::discrete(action_count),
                     .max_steps = static_cast<int>(match_ticks / interface.tick_skip),
                     .shape = observation.shape},
            .has_masks = interface.masks,
            .agents = 2 * shared_->options.team_size,
            .restorable = false,
            .teams = 2,
            .results = {"goals", "touched"}};
  }

  std::size_t state_size() const override { return 100'000; }  // About one arena, once the caller's copies are counted.

  std::unique_ptr<VecEnv> make(EnvInfo info, const EnvBatch& batch) const override {
    return std::make_unique<RocketLeagueVecEnv>(shared_, std::move(info), batch);
  }

  std::unique_ptr<Renderer> make_renderer(const Path& record) const override {
    return std::make_unique<ReplayPage>(record, static_cast<double>(shared_->options.interface.tick_skip) / 120);
  }

  EnvStatistics take_statistics() const override {
    EnvStatistics means = shared_->reward_function.take_statistics();
    if (const auto episodes = static_cast<double>(shared_->episodes.exchange(0)); episodes > 0) {
      means["info/goals"] = static_cast<double>(shared_->goals.exchange(0)) / episodes;
      means["info/touched"] = static_cast<double>(shared_->cars_that_touched.exchange(0)) / episodes /
                              static_cast<double>(2 * shared_->options.team_size);
    }
    return means;
  }

 private:
  std::shared_ptr<const SharedState> shared_;
};

class Builder final : public EnvBuilder {
 public:
  void declare(Options& options) override { options_.declare(options); }
  BuiltEnv build(const std::string& /*stored*/) const override {
    return {.batched = std::make_shared<RocketLeague>(options_)};
  }

 private:
  MatchOptions options_;
};

}  // namespace

std::unique_ptr<EnvBuilder> make_builder() { return std::make_unique<Builder>(); }

}  // namespace rollick::rocket_league
