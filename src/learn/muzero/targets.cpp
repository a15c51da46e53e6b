#include "learn/muzero/targets.h"

#include <algorithm>
#include <cmath>

namespace rollick {

Targets::Targets(const MuZeroOptions& options, const MuZeroNetworks& networks, const StepRecords& layout,
                 const Replay& replay)
    : options_(options),
      shape_(networks.shape),
      columns_(networks.columns),
      layout_(layout),
      replay_(replay),
      envs_(static_cast<std::int64_t>(options.envs)),
      support_(shape_.support()) {}

bool Targets::has_next(std::int64_t number) const {
  return number + envs_ < replay_.added() &&
         StepRecords::step(replay_.at(number)).ending == StepRecords::EpisodeEnd::none;
}

float Targets::of_position(std::int64_t number, std::size_t seat) const {
  const char* record = replay_.at(number);
  return StepRecords::step(record).explored != 0 ? layout_.value(record, seat) : of_action(number, seat);
}

// Where the records break off, at a time limit or at the newest, the last record's searched value stands for the rest.
float Targets::of_action(std::int64_t number, std::size_t seat) const {
  const auto lambda = static_cast<float>(options_.lambda);
  float total = 0;
  float weight = 1;
  const char* record = replay_.at(number);
  for (std::size_t steps = 1;; ++steps) {
    const StepRecords::EpisodeEnd ending = StepRecords::step(record).ending;
    if (ending == StepRecords::EpisodeEnd::terminated) return total + weight * StepRecords::reward(record, seat);
    number += envs_;
    if (ending == StepRecords::EpisodeEnd::truncated || number >= replay_.added())
      return total + weight * layout_.value(record, seat);
    total += weight * StepRecords::reward(record, seat);
    weight *= shape_.discount;
    record = replay_.at(number);
    if (steps == options_.return_steps || StepRecords::step(record).explored != 0)
      return total + weight * layout_.value(record, seat);
    total += weight * (1 - lambda) * layout_.value(record, seat);
    weight *= lambda;
  }
}

void Targets::write_number(float value, float* bins) {
  if (std::abs(value) > 1.05F * shape_.limit) clipped_ = true;
  support_.write(value, bins);
}

template <typename OfSeat>
void Targets::write_values(std::size_t mover, const Stage& stage, float* row, const OfSeat& of_seat) {
  for (std::size_t i = 0; i < shape_.seats; ++i)
    write_number(of_seat((mover + i) % shape_.seats), row + stage.value.first + i * shape_.bins);
}

void Targets::write_position(std::int64_t number, const Stage& stage, float* row) {
  const char* record = replay_.at(number);
  layout_.write_policy(record, row + stage.policy.first);
  write_values(StepRecords::step(record).seat, stage, row, [&](std::size_t seat) { return of_position(number, seat); });
  if (stage.observation.count == 0) return;
  layout_.observe(record, row + stage.observation.first);
  // A roll hands the board to the other side. Predicting that change would use up capacity that the dynamics need for
  // the moves.
  const bool after_chance = &stage != columns_.stages.data() && row[stage.event] >= static_cast<float>(shape_.moves);
  row[stage.has_observation] = after_chance ? 0 : 1;
}

void Targets::write_afterstate(std::int64_t number, const Stage& stage, float* row) {
  const char* record = replay_.at(number);
  const StepRecords::Step step = StepRecords::step(record);
  const bool ended = step.ending == StepRecords::EpisodeEnd::terminated;
  row[stage.turn.first + shape_.chance_turn()] = 1;
  if (!shape_.learned_codes) row[stage.chance.first + static_cast<std::size_t>(step.outcome) % shape_.outcomes] = 1;
  if (!ended && !has_next(number)) return;
  write_values(step.seat, stage, row, [&](std::size_t seat) { return of_action(number, seat); });
  if (!shape_.learned_codes) return;
  row[stage.has_transition] = 1;
  if (!ended) layout_.observe(replay_.at(number + envs_), row + stage.transition.first);
  float* ending = row + stage.transition.first + columns_.observation.count;
  ending[0] = ended ? 1 : 0;
  for (std::size_t i = 0; i < shape_.seats; ++i)
    ending[1 + i] = std::tanh(StepRecords::reward(record, (step.seat + i) % shape_.seats));
}

// The end of a game is worth its result. That of an env's episode is worth nothing, since the reward came before it.
void Targets::write_end(const char* record, const Stage& stage, float* row) {
  row[stage.turn.first + shape_.no_turn()] = 1;
  write_values(StepRecords::step(record).seat, stage, row,
               [&](std::size_t seat) { return shape_.rewards ? 0 : StepRecords::reward(record, seat); });
}

void Targets::write_row(std::int64_t number, Random& random, float* row) {
  std::fill_n(row, columns_.count, 0.0F);
  Planner::SearchInput position{row, row + columns_.mask.first};
  layout_.write_search_input(replay_.at(number), position);
  auto stage = columns_.stages.begin();
  write_position(number, *stage, row);
  while (++stage != columns_.stages.end()) {
    const char* record = replay_.at(number);
    const StepRecords::Step step = StepRecords::step(record);
    row[stage->event] = static_cast<float>(step.action);
    if (step.outcome >= 0 && shape_.outcomes > 0) {
      write_afterstate(number, *stage, row);
      const bool known = !shape_.learned_codes || row[stage->has_transition] != 0;
      if (++stage == columns_.stages.end() || !known) return;
      row[stage->event] =
          static_cast<float>(shape_.event_of_outcome(static_cast<std::size_t>(step.outcome) % shape_.outcomes));
    }
    if (shape_.rewards) write_number(StepRecords::reward(record, 0), row + stage->reward.first);
    if (step.ending == StepRecords::EpisodeEnd::terminated) {
      // A search that misses the end should find that nothing changes after it.
      for (write_end(record, *stage, row); ++stage != columns_.stages.end(); write_end(record, *stage, row)) {
        row[stage->event] = static_cast<float>(random.below(static_cast<int>(shape_.moves)));
        if (shape_.rewards) write_number(0, row + stage->reward.first);
      }
      return;
    }
    if (!has_next(number)) return;
    number += envs_;
    row[stage->turn.first + (StepRecords::step(replay_.at(number)).seat + shape_.seats - step.seat) % shape_.seats] = 1;
    write_position(number, *stage, row);
  }
}

}  // namespace rollick
