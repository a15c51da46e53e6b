#include "search/learned_model.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/os/system.h"
#include "core/work_limit.h"
#include "core/zones.h"
#include "kernels/targets.h"

#include "rollick/error.h"

namespace rollick {
namespace {

/// The policy is all that the model knows of legal moves. A branch whose logit is this far below the best is left out.
constexpr float negligible = 7;

void keep_likely(std::span<const float> logits, std::vector<Branch>& branches) {
  float largest = logits[0];
  for (const float logit : logits) largest = std::max(largest, logit);
  if (!std::isfinite(largest)) throw Error("the network gave a logit that is not finite");
  branches.resize(logits.size());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < logits.size(); ++i) {
    branches[kept] = {static_cast<int>(i), logits[i] - largest};
    kept += logits[i] >= largest - negligible ? 1U : 0U;
  }
  branches.resize(kept);
}

}  // namespace

LearnedModel::LearnedModel(const WorldModel::Shape& shape, std::size_t observation_size, std::size_t roots,
                           std::size_t room, float temperature)
    : shape_(shape),
      temperature_(temperature),
      support_(shape.support()),
      policy_{shape.latent, shape.moves},
      value_{policy_.end(), shape.seats * shape.bins},
      turn_{value_.end(), shape.no_turn() + 1},
      chance_{turn_.end(), shape.outcomes},
      reward_{chance_.end(), shape.rewards ? shape.bins : 0},
      observations_(roots, observation_size),
      masks_(roots, shape.moves),
      roots_(roots, value_.end()),
      steps_(room, shape.step_width()),
      outputs_(room, reward_.end()),
      root_state_(state_size(shape)) {}

void LearnedModel::load(const Policy& policy) {
  if (!policy.model) throw Error("the policy has no model to search");
  std::vector<std::string> names;
  for (const auto& [name, width] : shape_.outputs()) names.push_back(name);
  policy.device->renew_inference(dynamics_, policy.model->dynamics.spec, policy.model->dynamics.parameters, names);
  names.resize(WorldModel::Shape::root_outputs);
  policy.device->renew_inference(first_, policy.network, policy.parameters, names);
}

void LearnedModel::run(Inference& network, ConstMatrixView inputs, MatrixView outputs) {
  const Zone zone(Activity::inference, "network");
  const kernels::FlushDenormals flush;
  const Stopwatch watch;
  network.run_by_row(inputs, outputs.top(inputs.rows));
  counts += {.evaluations = static_cast<double>(inputs.rows),
             .batches = 1,
             .batch_room = static_cast<double>(outputs.rows),
             .network_seconds = watch.seconds()};
}

void LearnedModel::represent(std::size_t count) {
  run(*first_, observations_.view().top(count), roots_);
  counts.roots += static_cast<double>(count);
}

std::span<const char> LearnedModel::root(std::size_t row, int seat) {
  const Header header{static_cast<std::uint32_t>(seat), static_cast<std::uint32_t>(row)};
  std::memcpy(&root_state_[sizeof(float) * shape_.latent], &header, sizeof(Header));
  return root_state_;
}

LearnedModel::Header LearnedModel::header_of(const Leaf& leaf) const {
  Header header{};
  std::memcpy(&header, &leaf.state[sizeof(float) * shape_.latent], sizeof(Header));
  return header;
}

void LearnedModel::take_state(Leaf& leaf, const float* outputs, std::size_t seat) const {
  const Header header{static_cast<std::uint32_t>(seat), 0};
  std::memcpy(leaf.state.data(), outputs, sizeof(float) * shape_.latent);
  std::memcpy(&leaf.state[sizeof(float) * shape_.latent], &header, sizeof(Header));
  for (std::size_t i = 0; i < shape_.seats; ++i) {
    const float value = support_.read(outputs + value_.first + i * shape_.bins) / shape_.limit;
    if (!std::isfinite(value)) throw Error("the network gave a value that is not finite");
    leaf.values[(seat + i) % shape_.seats] = value;
  }
  leaf.estimated = true;
  leaf.reward = 0;
  leaf.discount = 1;
}

Model::Answer LearnedModel::open(Leaf& leaf, Step step, Random& /*random*/) {
  stop_if_asked();
  if (step.kind == Step::Kind::none) {
    const auto [seat, row] = header_of(leaf);
    take_state(leaf, roots_[row], seat);
    leaf.player = static_cast<int>(seat);
    leaf.branches.clear();
    for (std::size_t move = 0; move < shape_.moves; ++move) {
      if (masks_[row][move] == 0) continue;
      leaf.branches.push_back({static_cast<int>(move), roots_[row][policy_.first + move] / temperature_});
      if (!std::isfinite(leaf.branches.back().weight)) throw Error("the network gave a logit that is not finite");
    }
    return Answer::given;
  }
  float* input = steps_[queued_.size()];
  std::memcpy(input, leaf.state.data(), sizeof(float) * shape_.latent);
  const auto number = static_cast<std::size_t>(step.number);
  input[shape_.latent] = static_cast<float>(step.kind == Step::Kind::move ? number : shape_.event_of_outcome(number));
  if (shape_.learned_codes) {
    std::fill_n(input + shape_.latent + 1, shape_.outcomes, 0.0F);
    if (step.kind == Step::Kind::outcome) input[shape_.latent + 1 + number] = 1;
  }
  queued_.push_back(&leaf);
  return Answer::queued;
}

void LearnedModel::describe(Leaf& leaf, const float* outputs) const {
  const float* turns = outputs + turn_.first;
  std::size_t turn = 0;
  for (std::size_t i = 1; i < turn_.count; ++i) {
    if (turns[i] > turns[turn] && (i != shape_.chance_turn() || shape_.outcomes > 0)) turn = i;
  }
  const std::size_t seat = (header_of(leaf).seat + (turn < shape_.seats ? turn : 0)) % shape_.seats;
  take_state(leaf, outputs, seat);
  if (turn == shape_.chance_turn()) {
    leaf.player = chance_player;
    keep_likely({outputs + chance_.first, chance_.count}, leaf.branches);
    float total = 0;
    for (Branch& branch : leaf.branches) total += branch.weight = std::exp(branch.weight);
    for (Branch& branch : leaf.branches) branch.weight /= total;
    return;  // The step out of an afterstate has the reward and the discount.
  }
  leaf.player = turn == shape_.no_turn() ? game_over : static_cast<int>(seat);
  leaf.player == game_over ? leaf.branches.clear()
                           : keep_likely({outputs + policy_.first, policy_.count}, leaf.branches);
  if (shape_.rewards) leaf.reward = support_.read(outputs + reward_.first) / shape_.limit;
  if (!std::isfinite(leaf.reward)) throw Error("the network gave a reward that is not finite");
  leaf.discount = shape_.discount;
}

void LearnedModel::evaluate() {
  if (queued_.empty()) return;
  run(*dynamics_, steps_.view().top(queued_.size()), outputs_);
  const Zone zone(Activity::search, "take outputs");
  for (std::size_t row = 0; row < queued_.size(); ++row) describe(*queued_[row], outputs_[row]);
  queued_.clear();
}

std::pair<double, double> LearnedModel::time_networks(double seconds) {
  const auto each_row = [seconds](Inference& network, ConstMatrixView inputs, MatrixView outputs) {
    const kernels::FlushDenormals flush;
    const Stopwatch watch;
    double rows = 0;
    for (; watch.seconds() < seconds; rows += static_cast<double>(inputs.rows)) network.run_by_row(inputs, outputs);
    return watch.seconds() / rows;
  };
  return {each_row(*first_, observations_, roots_), each_row(*dynamics_, steps_, outputs_)};
}

}  // namespace rollick
