#include "envs/env_states.h"

#include <algorithm>
#include <utility>

#include "core/spaces.h"

namespace rollick {

EnvStates::EnvStates(std::shared_ptr<const detail::ErasedEnv> env, const EnvInfo& info, std::size_t count)
    : env_(std::move(env)),
      columns_(info.spec.observation),
      state_size_(env_->state_size()),
      max_steps_(info.spec.max_steps),
      states_(count * state_size_),
      randoms_(count),
      elapsed_(count),
      discrete_parts_(info.spec.actions.choices.size()),
      choices_(discrete_parts_ > 0 ? count * action_size(info.spec.actions) : 0),
      outcomes_(count),
      legal_(std::make_unique<bool[]>(info.has_masks ? count * choice_count(info.spec.actions) : 0)) {}

void EnvStates::reset(std::size_t index) {
  env_->reset(&states_[index * state_size_], randoms_[index]);
  elapsed_[index] = 0;
}

void EnvStates::step(Range envs, ConstMatrixView actions) {
  const float* values = actions[envs.first];
  for (std::size_t part = 0; part < discrete_parts_; ++part) {
    for (std::size_t i = part; i < envs.count * actions.columns; i += actions.columns)
      choices_[i] = static_cast<int>(values[i]);
  }
  env_->step({envs.count, &states_[envs.first * state_size_], &randoms_[envs.first], choices_.data(), values,
              actions.columns, &outcomes_[envs.first], discrete_parts_});
  for (std::size_t i = envs.first; i < envs.end(); ++i) ++elapsed_[i];
}

void EnvStates::observe(Range envs, MatrixView observations) const {
  std::fill_n(observations[envs.first], envs.count * observations.stride, 0.0F);
  env_->observe(&states_[envs.first * state_size_], envs.count, observations[envs.first], columns_.numbers,
                observations.stride);
  for (std::size_t i = envs.first; columns_.bytes > 0 && i < envs.end(); ++i)
    env_->observe_bytes(&states_[i * state_size_], columns_.bytes_in(observations[i]));
}

void EnvStates::mask(Range envs, MatrixView masks) const {
  if (masks.empty()) return;
  std::fill_n(legal_.get(), envs.count * masks.columns, false);
  env_->legal_actions(&states_[envs.first * state_size_], envs.count, legal_.get(), masks.columns);
  for (std::size_t i = 0; i < envs.count; ++i)
    std::copy_n(&legal_[i * masks.columns], masks.columns, masks[envs.first + i]);
}

template <typename Self, typename Visit>
void EnvStates::for_each_field(Self& self, const Visit& visit) {
  for (std::size_t i = 0; i < self.randoms_.size(); ++i) {
    visit(&self.randoms_[i], sizeof(Random));
    visit(&self.elapsed_[i], sizeof(std::int64_t));
    visit(&self.states_[i * self.state_size_], self.state_size_);
  }
}

std::string EnvStates::save() const {
  std::string records;
  for_each_field(*this,
                 [&](const void* field, std::size_t bytes) { records.append(static_cast<const char*>(field), bytes); });
  return records;
}

void EnvStates::load(std::string_view records) {
  for_each_field(*this, [&](void* field, std::size_t bytes) {
    records.remove_prefix(records.copy(static_cast<char*>(field), bytes));
  });
}

}  // namespace rollick
