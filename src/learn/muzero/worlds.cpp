#include "learn/muzero/worlds.h"

#include <algorithm>

#include <utility>
#include "core/bytes.h"
#include "rollick/error.h"

namespace rollick {
namespace {

using Ending = StepRecords::Ending;

class GameWorld final : public World {
 public:
  GameWorld(const Rules& rules, const StepRecords& layout, const EnvBatch& batch)
      : rules_(rules), layout_(layout), returns_(rules.players()) {
    for (std::size_t index = batch.indices.first; index < batch.indices.end(); ++index) {
      randoms_.push_back(generator(batch.seed, index, batch.purpose));
      states_.push_back(rules.start(randoms_.back()));
    }
  }

  void write_situations(char* records) override {
    for (std::size_t i = 0; i < states_.size(); ++i) layout_.set_situation(records + i * layout_.size(), states_[i]);
  }

  void step(char* records) override {
    for (std::size_t i = 0; i < states_.size(); ++i, records += layout_.size()) {
      void* state = states_[i].data();
      StepRecords::Step step = StepRecords::step(records);
      step.seat = static_cast<std::uint8_t>(rules_.player(state));
      rules_.game().play(state, step.action);
      if (rules_.player(state) == chance_player)
        step.outcome = static_cast<std::int32_t>(rules_.sample_chance(state, randoms_[i], listed_));
      std::fill(returns_.begin(), returns_.end(), 0.0F);
      if (rules_.advance_to_decision(state, randoms_[i]) == game_over) {
        step.ending = Ending::terminated;
        rules_.returns(state, returns_);
        states_[i] = rules_.start(randoms_[i]);
      }
      StepRecords::set_step(records, step);
      StepRecords::set_rewards(records, returns_);
    }
  }

  std::string save() const override {
    std::string bytes;
    for (std::size_t i = 0; i < states_.size(); ++i)
      bytes.append(bytes_of(std::span(&randoms_[i], 1))).append(bytes_of(states_[i]));
    return bytes;
  }

  void load(std::string_view bytes) override {
    for (std::size_t i = 0; i < states_.size(); ++i) {
      take_bytes(bytes, std::span(&randoms_[i], 1));
      take_bytes(bytes, states_[i]);
    }
  }

 private:
  const Rules& rules_;
  const StepRecords& layout_;
  std::vector<Random> randoms_;
  std::vector<GameState> states_;
  std::vector<Chance> listed_;
  std::vector<float> returns_;
};

class EnvWorld final : public World {
 public:
  EnvWorld(const EnvSource& env, const StepRecords& layout, const EnvBatch& batch)
      : layout_(layout),
        envs_(env.make(batch)),
        seen_(envs_->info(), envs_->rows()),
        actions_(envs_->rows(), 1, Matrix::Rows::tight) {}

  void write_situations(char* records) override {
    if (!std::exchange(observed_, true)) envs_->observe(seen_);
    if (std::ranges::count(seen_.acting, 0) > 0)
      throw InputError(
          "muzero needs an action at every step, which a vector env that resets in the next step does not take; pass a "
          "function that makes one env");
    for (std::size_t row = 0; row < envs_->rows(); ++row)
      layout_.set_situation(records + row * layout_.size(), seen_, row);
  }

  void step(char* records) override {
    for (std::size_t row = 0; row < envs_->rows(); ++row)
      actions_[row][0] = static_cast<float>(StepRecords::step(records + row * layout_.size()).action);
    envs_->step(actions_, seen_);
    for (std::size_t row = 0; row < envs_->rows(); ++row, records += layout_.size()) {
      StepRecords::Step step = StepRecords::step(records);
      step.outcome = 0;  // For all that can be seen, chance has a hand in every step.
      if (seen_.ended(row)) step.ending = seen_.terminated[row] != 0 ? Ending::terminated : Ending::cut;
      StepRecords::set_step(records, step);
      StepRecords::set_rewards(records, {&seen_.rewards[row], 1});
    }
  }

  std::string save() const override { return envs_->save(); }

  void load(std::string_view bytes) override {
    envs_->load(bytes);
    observed_ = false;
  }

 private:
  const StepRecords& layout_;
  std::unique_ptr<VecEnv> envs_;
  EnvBuffers seen_;
  Matrix actions_;
  bool observed_ = false;
};

}  // namespace

std::unique_ptr<World> make_world(const EnvSource& env, const StepRecords& layout, const EnvBatch& batch) {
  if (const Rules* rules = env.game()) return std::make_unique<GameWorld>(*rules, layout, batch);
  return std::make_unique<EnvWorld>(env, layout, batch);
}

std::size_t listed_outcomes(const Rules& rules) {
  constexpr std::size_t too_many = 256;
  Random random;
  GameState state = rules.start(random);
  std::vector<int> moves;
  std::vector<Chance> listed;
  std::size_t longest = 1;
  for (std::size_t left = rules.game().one_thread() ? 2000 : 20'000; left > 0; --left) {
    rules.legal_moves(state.data(), moves);
    rules.game().play(state.data(), random_move(moves, random));
    if (rules.player(state.data()) == chance_player) {
      rules.sample_chance(state.data(), random, listed);
      if (listed.empty() || listed.size() > too_many || rules.player(state.data()) == chance_player) return 0;
      longest = std::max(longest, listed.size());
    }
    if (rules.player(state.data()) == game_over) state = rules.start(random);
  }
  return longest;
}

}  // namespace rollick
