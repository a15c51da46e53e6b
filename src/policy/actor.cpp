#include "policy/actor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/spaces.h"
#include "kernels/elementwise.h"
#include "kernels/softmax.h"
#include "policy/policy.h"
#include "rollick/error.h"

namespace rollick {
namespace {

/// From the logits themselves: a table's values can differ by less than a log-probability can show.
void pick_largest(ConstMatrixView logits, ConstMatrixView legal, float* choices) {
  for (std::size_t row = 0; row < logits.columns; ++row) {
    float largest = -INFINITY;
    for (std::size_t choice = 0; choice < logits.rows; ++choice) {
      if (logits[choice][row] <= largest || (!legal.empty() && legal[choice][row] == 0)) continue;
      largest = logits[choice][row];
      choices[row] = static_cast<float>(choice);
    }
  }
}

void require_finite(std::span<const float> outputs) {
  for (const float value : outputs) {
    if (!std::isfinite(value)) throw Error(fmt::format("the network gave {}, so its weights have diverged", value));
  }
}

}  // namespace

std::vector<std::string> Actor::outputs_for(const ActionSpace& actions) {
  if (actions.kind == ActionSpace::Kind::box) return {"policy", "log_std"};
  return {"policy"};
}

std::vector<std::string> Actor::outputs_for(const ActionSpace& actions, const NetworkSpec& network) {
  std::vector<std::string> names = outputs_for(actions);
  for (const std::string& name : network.state_outputs()) names.push_back(name);
  return names;
}

Actor::Actor(const Policy& policy, const EnvSpec& env, std::size_t rows)
    : Actor(env, policy.normalizer, policy.inference(outputs_for(env.actions, policy.network)), rows, 0,
            policy.network.state_size()) {}

Actor::Actor(const EnvSpec& env, const Normalizer& normalizer, std::unique_ptr<Inference> inference, std::size_t rows,
             std::size_t extra_outputs, std::size_t state_size)
    : space_(env.actions),
      normalizer_(normalizer),
      inference_(std::move(inference)),
      normalized_(normalizer.enabled() ? rows : 0, observation_size(env.observation)),
      state_size_(state_size),
      next_states_{policy_width(space_) * outputs_for(space_).size(), state_size},
      states_(rows * state_size),
      with_states_(state_size > 0 ? rows : 0, normalized_.columns() + state_size + 1),
      actions_(rows, action_size(space_), Matrix::Rows::tight),
      outputs_(next_states_.end() + extra_outputs, rows),
      masks_(choice_count(space_), rows),
      samples_(action_size(space_), rows),
      uniforms_(1, rows),
      log_probabilities_(1, rows) {}

ConstMatrixView Actor::prepare(ConstMatrixView observations, std::size_t first) {
  inputs_ = normalizer_.apply(observations, normalized_);
  if (state_size_ == 0) return inputs_;
  for (std::size_t row = 0; row < inputs_.rows; ++row)
    std::copy_n(&states_[(first + row) * state_size_], state_size_,
                std::copy_n(inputs_[row], inputs_.columns, with_states_[row]));
  return inputs_ = with_states_.view().top(inputs_.rows);
}

void Actor::remember(std::span<const std::uint8_t> acting) {
  if (state_size_ == 0) return;
  const ConstMatrixView next = outputs_.view().row_range(next_states_);
  for (std::size_t first = 0, end = 0; first < next.columns; first = ++end) {
    while (end < next.columns && (acting.empty() || acting[end] != 0)) ++end;
    kernels::transpose(next.column_range({first, end - first}),
                       {&states_[first * state_size_], end - first, state_size_, state_size_});
  }
}

void Actor::start(ConstMatrixView observations) {
  inference_->start(prepare(observations));
  started_ = true;
}

void Actor::act(ConstMatrixView observations, ConstMatrixView masks, std::span<Random> randoms, const Items& items) {
  if (!std::exchange(started_, false)) prepare(observations);
  scores_.resize(items.count());
  items.rows > 0 ? inference_->run_items(inputs_, items, outputs_.view().row_range({1, outputs_.rows() - 1}), scores_)
                 : inference_->run(inputs_, outputs_);
  require_finite(scores_);
  for (std::size_t i = 0; i < outputs_.rows(); ++i) require_finite(outputs_.view().row(i));
  if (items.rows > 0) return choose_items(items, randoms);
  std::fill_n(log_probabilities_[0], padded(actions_.rows()), 0.0F);
  space_.kind == ActionSpace::Kind::box ? draw_gaussians(randoms) : choose(masks, randoms);
}

void Actor::choose_items(const Items& items, std::span<Random> randoms) {
  for (std::size_t row = 0; row < items.rows; ++row) {
    const std::span odds = std::span(scores_).subspan(items.of_row(row).first, items.of_row(row).count);
    auto chosen = std::max_element(odds.begin(), odds.end());
    const float largest = *chosen;
    float total = 0;
    for (float& each : odds) total += each = std::exp(each - largest);
    if (!randoms.empty()) {
      double left = randoms[row].uniform() * total;
      const auto drawn = std::find_if(odds.begin(), odds.end(), [&left](float each) { return (left -= each) < 0; });
      if (drawn != odds.end()) chosen = drawn;
    }
    actions_[row][0] = samples_[0][row] = static_cast<float>(chosen - odds.begin());
    log_probabilities_[0][row] = std::log(*chosen / total);
  }
}

void Actor::choose(ConstMatrixView masks, std::span<Random> randoms) {
  if (!masks.empty()) kernels::transpose(masks, masks_);
  Range choices;
  for (std::size_t part = 0; part < space_.choices.size(); ++part) {
    choices = {choices.end(), static_cast<std::size_t>(space_.choices[part])};
    const MatrixView logits = outputs_.view().row_range(choices);
    const ConstMatrixView legal = masks.empty() ? MatrixView{} : masks_.view().row_range(choices);
    if (randoms.empty()) pick_largest(logits, legal, samples_[part]);
    kernels::log_softmax(logits, legal);
    for (std::size_t row = 0; row < logits.columns; ++row) {
      if (randoms.empty()) {
        log_probabilities_[0][row] += logits[static_cast<std::size_t>(samples_[part][row])][row];
      } else {
        uniforms_[0][row] = static_cast<float>(static_cast<std::int32_t>(randoms[row].bits() >> 40)) * 0x1p-24F;
      }
    }
    if (!randoms.empty()) kernels::choose(logits, uniforms_[0], samples_[part], log_probabilities_[0]);
  }
  kernels::transpose(samples_, actions_);
}

void Actor::draw_gaussians(std::span<Random> randoms) {
  const std::size_t size = samples_.rows();
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t row = 0; row < actions_.rows(); ++row) {
      const float log_std = outputs_[size + k][row];
      const float z = randoms.empty() ? 0 : static_cast<float>(randoms[row].normal());
      const float sample = randoms.empty() ? outputs_[k][row] : outputs_[k][row] + z * std::exp(log_std);
      if (!std::isfinite(sample)) {
        throw Error(fmt::format("the network gave a log deviation of {}, so its weights have diverged", log_std));
      }
      samples_[k][row] = sample;
      actions_[row][k] = std::clamp(sample, space_.low[k], space_.high[k]);
      log_probabilities_[0][row] -= z * z / 2 + log_std + kernels::half_log_two_pi;
    }
  }
}

}  // namespace rollick
