#include "policy/actor.h"

#include <fmt/format.h>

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

/// `legal` may be null. This compares the logits themselves: a table's values can differ by less than a log-probability
/// can show.
std::size_t likeliest(std::span<const float> logits, const float* legal) {
  std::size_t best = 0;
  float largest = -INFINITY;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    if (logits[i] <= largest || (legal != nullptr && legal[i] == 0)) continue;
    largest = logits[i];
    best = i;
  }
  return best;
}

void require_finite(std::span<const float> outputs) {
  for (const float value : outputs) {
    if (!std::isfinite(value)) throw Error(fmt::format("the network gave {}, so its weights have diverged", value));
  }
}

}  // namespace

std::vector<std::string> Actor::outputs_for(const ActionSpace& actions) {
  if (actions.kind == ActionSpace::Kind::box) return {"policy", "log_std"};
  if (actions.kind == ActionSpace::Kind::mixed) return {"policy", "mean", "log_std"};
  return {"policy"};
}

std::size_t Actor::output_width(const ActionSpace& actions) { return policy_width(actions) + actions.low.size(); }

std::vector<std::string> Actor::outputs_for(const ActionSpace& actions, const NetworkSpec& network) {
  std::vector<std::string> names = outputs_for(actions);
  for (const std::string& name : network.state_outputs()) names.push_back(name);
  return names;
}

Actor::Actor(const Policy& policy, const EnvSpec& env, std::size_t rows)
    : Actor(env, policy.normalizer, policy.inference(outputs_for(env.actions, policy.network)), rows, 0,
            policy.network.state_size(), policy.action_map) {}

Actor::Actor(const EnvSpec& env, const Normalizer& normalizer, std::unique_ptr<Inference> inference, std::size_t rows,
             std::size_t extra_outputs, std::size_t state_size, ActionMap map)
    : space_(env.actions),
      map_(std::move(map)),
      normalizer_(normalizer),
      inference_(std::move(inference)),
      normalized_(normalizer.enabled() ? rows : 0, observation_size(env.observation)),
      state_outputs_{output_width(space_), state_size},
      states_(rows * state_size),
      next_states_(states_),
      with_states_(state_size > 0 ? rows : 0, normalized_.columns() + state_size + 1),
      actions_(rows, action_size(space_), Matrix::Rows::tight),
      outputs_by_row_(rows, state_outputs_.end() + extra_outputs) {}

ConstMatrixView Actor::prepare(ConstMatrixView observations, std::size_t first) {
  inputs_ = normalizer_.apply(observations, normalized_);
  const std::size_t size = state_outputs_.count;
  if (size == 0) return inputs_;
  for (std::size_t row = 0; row < inputs_.rows; ++row)
    std::copy_n(&states_[(first + row) * size], size, std::copy_n(inputs_[row], inputs_.columns, with_states_[row]));
  return inputs_ = with_states_.view().top(inputs_.rows);
}

void Actor::commit_states(std::span<const std::uint8_t> acting) {
  const std::size_t size = state_outputs_.count;
  for (std::size_t row = 0; size > 0 && row < rows_; ++row) {
    if (acting.empty() || acting[row] != 0) std::copy_n(&next_states_[row * size], size, &states_[row * size]);
  }
}

void Actor::start(ConstMatrixView observations) {
  inference_->start(prepare(observations));
  started_ = true;
}

void Actor::begin(ConstMatrixView observations) {
  if (!std::exchange(started_, false)) prepare(observations);
  rows_ = observations.rows;
}

MatrixView Actor::planar_outputs() {
  if (outputs_.rows() == 0) {
    outputs_ = Matrix(outputs_by_row_.columns(), actions_.rows());
    masks_ = Matrix(choice_count(space_), actions_.rows());
    samples_ = Matrix(action_size(space_), actions_.rows());
    uniforms_ = log_probabilities_ = Matrix(1, actions_.rows());
  }
  return outputs_.view().left(rows_);
}

void Actor::act(ConstMatrixView observations, ConstMatrixView masks, std::span<Random> randoms, const Items& items) {
  if (items.rows > 0) return choose_items(observations, items, randoms);
  if (randoms.empty()) {
    take_likeliest(observations, masks);
    for (std::size_t row = 0; row < rows_; ++row) require_finite(outputs_by_row_.view().row(row));
    return;
  }
  predict(observations, masks);
  std::fill_n(log_probabilities_[0], padded(rows_), 0.0F);
  if (!space_.choices.empty()) draw_choices(randoms);
  draw_gaussians(randoms);
}

void Actor::predict(ConstMatrixView observations, ConstMatrixView masks) {
  begin(observations);
  const MatrixView outputs = planar_outputs();
  inference_->run(inputs_, outputs);
  for (std::size_t i = 0; i < outputs.rows; ++i) require_finite(outputs.row(i));
  if (const std::size_t size = state_outputs_.count; size > 0)
    kernels::transpose(outputs.row_range(state_outputs_), {next_states_.data(), rows_, size, size});
  const MatrixView legal = masks_.view().left(rows_);
  if (!masks.empty()) kernels::transpose(masks, legal);
  Range part;
  for (const int choices : space_.choices) {
    part = {part.end(), static_cast<std::size_t>(choices)};
    kernels::log_softmax(outputs.row_range(part), masks.empty() ? MatrixView{} : legal.row_range(part));
  }
}

void Actor::take_likeliest(ConstMatrixView observations, ConstMatrixView masks) {
  begin(observations);
  inference_->run_by_row(inputs_, outputs_by_row_.view().top(rows_));
  for (std::size_t row = 0; row < rows_; ++row) {
    const float* outputs = outputs_by_row_[row];
    Range part;
    for (std::size_t i = 0; i < space_.choices.size(); ++i) {
      part = {part.end(), static_cast<std::size_t>(space_.choices[i])};
      actions_[row][i] = static_cast<float>(
          likeliest({outputs + part.first, part.count}, masks.empty() ? nullptr : masks[row] + part.first));
    }
    for (std::size_t i = 0; i < space_.low.size(); ++i)
      actions_[row][space_.choices.size() + i] = map_.to_env(space_, i, outputs[part.end() + i]);
    std::copy_n(outputs + state_outputs_.first, state_outputs_.count, next_states_.data() + row * state_outputs_.count);
  }
}

bool Actor::overflowed(std::size_t row) const {
  return !std::ranges::all_of(outputs_by_row_.view().row(row), [](float value) { return std::isfinite(value); });
}

void Actor::choose_items(ConstMatrixView observations, const Items& items, std::span<Random> randoms) {
  begin(observations);
  scores_.resize(items.count());
  const MatrixView others = planar_outputs().row_range({1, outputs_by_row_.columns() - 1});
  inference_->run_items(inputs_, items, others, scores_);
  require_finite(scores_);
  for (std::size_t i = 0; i < others.rows; ++i) require_finite(others.row(i));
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

void Actor::draw_choices(std::span<Random> randoms) {
  Range choices;
  for (std::size_t part = 0; part < space_.choices.size(); ++part) {
    choices = {choices.end(), static_cast<std::size_t>(space_.choices[part])};
    for (std::size_t row = 0; row < rows_; ++row)
      uniforms_[0][row] = static_cast<float>(static_cast<std::int32_t>(randoms[row].bits() >> 40)) * 0x1p-24F;
    kernels::choose(outputs().row_range(choices), uniforms_[0], samples_[part], log_probabilities_[0]);
  }
  kernels::transpose(samples(), actions_.view().top(rows_));
}

void Actor::draw_gaussians(std::span<Random> randoms) {
  const std::size_t size = space_.low.size();
  const std::size_t parts = space_.choices.size();
  const std::size_t means = state_outputs_.first - 2 * size;
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t row = 0; row < rows_; ++row) {
      const float log_std = outputs_[means + size + k][row];
      const float z = static_cast<float>(randoms[row].normal());
      const float sample = outputs_[means + k][row] + z * std::exp(log_std);
      if (!std::isfinite(sample)) {
        throw Error(fmt::format("the network gave a log deviation of {}, so its weights have diverged", log_std));
      }
      samples_[parts + k][row] = sample;
      actions_[row][parts + k] = map_.to_env(space_, k, sample);
      log_probabilities_[0][row] -= z * z / 2 + log_std + kernels::half_log_two_pi;
    }
  }
}

}  // namespace rollick
