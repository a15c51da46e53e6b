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
struct League {
  explicit League(const MatchOptions& given)
      : options(given),
        observation(options.interface.checked_observation()),
        start(part_named(all_starts(), "env.start", options.start)),
        rewarder(options),
        make_pitch(load_physics(options.meshes)) {}

  MatchOptions options;
  Observation observation;
  Start start;
  Rewarder rewarder;
  MakePitch make_pitch;
  mutable std::atomic<std::int64_t> episodes = 0;  ///< This and the next two are of training, for the metrics.
  mutable std::atomic<std::int64_t> goals = 0;
  mutable std::atomic<std::int64_t> touchers = 0;
};

class Matches final : public VecEnv {
 public:
  Matches(std::shared_ptr<const League> league, EnvInfo env_info, const EnvBatch& batch)
      : VecEnv(std::move(env_info), batch.indices),
        league_(std::move(league)),
        options_(league_->options),
        cars_(2 * options_.team_size),
        training_(batch.purpose == Purpose::training_envs),
        one_episode_(batch.one_episode),
        replay_(dynamic_cast<ReplayPage*>(batch.renderer)) {
    for (std::size_t index = batch.indices.first; index < batch.indices.end(); ++index) {
      Table& table = tables_.emplace_back(
          Table{generator(batch.seed, index, batch.purpose), league_->make_pitch(options_.team_size)});
      table.now.cars.resize(cars_);
      table.before.cars.resize(cars_);
      begin(table);
    }
    if (replay_ != nullptr) replay_->add(tables_[0].now, true);
  }

  std::string save() const override {
    std::string records;
    for (const Table& table : tables_) records += bytes_of(std::span(&table.random, 1));
    return records;
  }

  void load(std::string_view records) override {
    for (Table& table : tables_) {
      take_bytes(records, std::span(&table.random, 1));
      begin(table);
    }
  }

 private:
  struct Episode {
    std::int64_t steps = 0;
    std::size_t untouched_ticks = 0;
    std::array<int, 2> goals{};
    std::array<bool, 6> touched{};
  };

  struct Table {
    Random random;
    std::unique_ptr<Pitch> pitch;
    State before{};
    State now{};
    std::array<Controls, 6> controls{};
    Episode episode{};
    bool retired = false;
  };

  void place(Table& table, bool from_kickoff) const {
    kick_off(table.now, table.random);
    if (!from_kickoff) league_->start(table.now, table.random);
    if (table.now.cars.size() != cars_) throw Error("a start state may not add or remove cars");
    table.pitch->set(table.now);
    table.pitch->read(table.now);
    table.controls = {};
  }

  void begin(Table& table) const {
    place(table, false);
    table.episode = {};
  }

  void show(const State& state, std::size_t first_row, Matrix& observations, Matrix& masks) const {
    for (std::size_t car = 0; car < cars_; ++car) {
      const std::span row = observations.view().row(first_row + car);
      std::ranges::fill(row, 0.0F);
      league_->observation.write(state, car, row);
      if (masks.rows() == 0) continue;
      const ActionMask& useful = useful_actions(state.cars[car]);
      std::copy(useful.begin(), useful.end(), masks[first_row + car]);
    }
  }

  void write_observations(EnvBuffers& out) override {
    for (std::size_t i = 0; i < tables_.size(); ++i) show(tables_[i].now, i * cars_, out.observations, out.masks);
  }

  void simulate(Table& table, const float* actions) const {
    const Zone zone(Activity::env, "physics");
    const Interface& interface = options_.interface;
    const std::uint64_t seeds = table.random.bits();
    table.pitch->advance(table.controls, interface.action_delay, static_cast<std::uint32_t>(seeds));
    for (std::size_t car = 0; car < cars_; ++car)
      table.controls[car] = action_table()[static_cast<std::size_t>(actions[car])];
    table.pitch->advance(table.controls, interface.tick_skip - interface.action_delay,
                         static_cast<std::uint32_t>(seeds >> 32));
  }

  void follow(Episode& episode, const State& now) const {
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

  void end(Table& table, std::size_t first_row, EnvBuffers& out) const {
    const Episode& episode = table.episode;
    show(table.now, first_row, out.final_observations, out.final_masks);
    for (std::size_t car = 0; car < cars_; ++car) {
      out.results[first_row + car][0] = static_cast<float>(episode.goals[car / options_.team_size]);
      out.results[first_row + car][1] = episode.touched[car] ? 1 : 0;
    }
    if (training_) {
      ++league_->episodes;
      league_->goals += episode.goals[0] + episode.goals[1];
      league_->touchers += std::count(episode.touched.begin(), episode.touched.end(), true);
    }
    table.retired = one_episode_;
    begin(table);
  }

  void advance(ConstMatrixView actions, EnvBuffers& out) override {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      Table& table = tables_[i];
      if (table.retired) continue;
      const std::size_t row = i * cars_;
      simulate(table, actions[row]);
      std::swap(table.before, table.now);
      table.pitch->read(table.now);
      league_->rewarder.pay(table.before, table.now, {&out.rewards[row], cars_}, paid_);
      follow(table.episode, table.now);
      if (replay_ != nullptr) replay_->add(table.now, false);
      const bool scored = table.now.scorer >= 0;
      std::fill_n(&out.terminated[row], cars_, scored && options_.goal_ends ? 1 : 0);
      std::fill_n(&out.truncated[row], cars_, is_out_of_time(table.episode) ? 1 : 0);
      if (scored && !options_.goal_ends) place(table, true);
      if (out.ended(row)) end(table, row, out);
      show(table.now, row, out.observations, out.masks);
    }
    if (training_) league_->rewarder.report(paid_);
  }

  std::shared_ptr<const League> league_;
  const MatchOptions& options_;
  std::size_t cars_;
  bool training_;
  bool one_episode_;
  ReplayPage* replay_;
  std::vector<Table> tables_;
  Rewarder::Paid paid_;
};

class RocketLeague final : public BatchedEnv {
 public:
  explicit RocketLeague(const MatchOptions& options) : league_(std::make_shared<League>(options)) {}

  EnvInfo info() const override {
    constexpr std::size_t match_ticks = std::size_t{5} * 60 * 120;
    const Observation& seen = league_->observation;
    const Interface& interface = league_->options.interface;
    return {.name = env_name,
            .spec = {.observation = {Field::real(interface.observation, std::vector(seen.size, -INFINITY),
                                                 std::vector(seen.size, INFINITY))},
                     .actions = ActionSpace::discrete(action_count),
                     .max_steps = static_cast<int>(match_ticks / interface.tick_skip),
                     .shape = seen.shape},
            .has_masks = interface.masks,
            .agents = 2 * league_->options.team_size,
            .restorable = false,
            .teams = 2,
            .results = {"goals", "touched"}};
  }

  std::size_t state_size() const override { return 100'000; }  // With the copies that are allowed for, an arena.

  std::unique_ptr<VecEnv> make(EnvInfo info, const EnvBatch& batch) const override {
    return std::make_unique<Matches>(league_, std::move(info), batch);
  }

  std::unique_ptr<Renderer> make_renderer(const Path& record) const override {
    return std::make_unique<ReplayPage>(record, static_cast<double>(league_->options.interface.tick_skip) / 120);
  }

  EnvStatistics take_statistics() const override {
    EnvStatistics means = league_->rewarder.take_statistics();
    if (const auto episodes = static_cast<double>(league_->episodes.exchange(0)); episodes > 0) {
      means["info/goals"] = static_cast<double>(league_->goals.exchange(0)) / episodes;
      means["info/touched"] = static_cast<double>(league_->touchers.exchange(0)) / episodes /
                              static_cast<double>(2 * league_->options.team_size);
    }
    return means;
  }

 private:
  std::shared_ptr<const League> league_;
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
