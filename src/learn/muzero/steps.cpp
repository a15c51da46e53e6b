#include "learn/muzero/steps.h"

#include "core/compiler.h"
#include "core/spaces.h"
#include "evaluate/players.h"

namespace rollick {

StepRecords::StepRecords(const EnvSource& env)
    : rules_(env.game()),
      seats_(env.info().agents),
      moves_(choice_count(env.info().spec.actions)),
      position_(sizeof(Step) + 2 * seats_ * sizeof(float)),
      mask_(position_ +
            (rules_ != nullptr ? rules_->state_size() : sizeof(float) * observation_size(env.info().spec.observation))),
      shares_(mask_ + (rules_ == nullptr && env.info().has_masks ? moves_ : 0)) {}

void StepRecords::set_search(char* record, const Decision& decision) const {
  std::memcpy(record + sizeof(Step) + seats_ * sizeof(float), decision.values.data(), seats_ * sizeof(float));
  write_shares(decision, {record + shares_, moves_});
}

void StepRecords::write_policy(const char* record, float* shares) const {
  float total = 0;
  for (std::size_t move = 0; move < moves_; ++move) total += read_share(record[shares_ + move]);
  for (std::size_t move = 0; move < moves_; ++move) shares[move] = read_share(record[shares_ + move]) * (1 / total);
}

void StepRecords::set_position(char* record, const GameState& state) const {
  std::memcpy(record + position_, state.data(), state.size());
}

void StepRecords::set_position(char* record, const EnvBuffers& buffers, std::size_t row) const {
  std::memcpy(record + position_, buffers.observations[row], mask_ - position_);
  for (std::size_t move = 0; move < shares_ - mask_; ++move)
    record[mask_ + move] = buffers.masks[row][move] != 0 ? 1 : 0;
}

const void* StepRecords::state_in(const char* record) const {
  ROLLICK_THREAD_LOCAL(GameState, state);
  state.resize(mask_ - position_);
  std::memcpy(state.data(), record + position_, state.size());
  return state.data();
}

void StepRecords::observe(const char* record, float* observation) const {
  if (rules_ != nullptr) return rules_->observe(state_in(record), observation);
  std::memcpy(observation, record + position_, mask_ - position_);
}

void StepRecords::write_search_input(const char* record, Planner::SearchInput& input) const {
  if (rules_ != nullptr) return rollick::write_search_input(*rules_, state_in(record), input);
  observe(record, input.observation);
  for (std::size_t move = 0; move < moves_; ++move)
    input.mask[move] = mask_ == shares_ || record[mask_ + move] != 0 ? 1 : 0;
}

}  // namespace rollick
