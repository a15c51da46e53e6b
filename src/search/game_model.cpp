#include "search/game_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/bytes.h"
#include "core/hash.h"
#include "core/os/system.h"
#include "core/work_limit.h"
#include "core/zones.h"

namespace rollick {

GameModel::GameModel(Rules rules, std::unique_ptr<Evaluator> evaluator, std::size_t room, const SearchOptions& options)
    : rules_(std::move(rules)),
      evaluator_(std::move(evaluator)),
      afterstates_(evaluator_ && options.afterstates && rules_.traits().has_observer),
      defers_playouts_(options.seconds > 0),
      observations_(evaluator_ ? room : 0, rules_.observation_size()),
      outputs_(observations_.rows(), rules_.moves() + rules_.players()),
      keys_(evaluator_ ? std::bit_floor(options.cache * 1'000'000 / (sizeof(float) * outputs_.columns() + 8)) : 0),
      cached_(keys_.size(), outputs_.columns(), Matrix::Rows::tight) {}

Model::Answer GameModel::open(Leaf& leaf, Step step, Random& random) {
  stop_if_asked();
  void* state = leaf.state.data();
  if (step.kind == Step::Kind::move) rules_.game().play(state, step.number);
  if (step.kind == Step::Kind::outcome) rules_.game().resolve(state, step.number);
  if (step.kind == Step::Kind::sample) rules_.game().sample(state, random);
  leaf.player = rules_.player(state);
  leaf.observer = leaf.player;
  leaf.is_afterstate = afterstates_ && leaf.player == chance_player;
  if (leaf.player < 0) leaf.branches.clear();
  if (leaf.player == game_over) {
    rules_.returns(state, leaf.values);
    return Answer::given;
  }
  if (leaf.player == chance_player) {
    rules_.chances(state, scratch_.chances);
    for (const auto [outcome, probability] : scratch_.chances) leaf.branches.push_back({outcome, probability});
    if (!leaf.is_afterstate) return Answer::given;
    leaf.observer = rules_.observer(state);
    scratch_.moves.clear();
    return look_up(leaf);
  }
  rules_.legal_moves(state, scratch_.moves);
  leaf.branches.resize(scratch_.moves.size());
  for (std::size_t i = 0; i < scratch_.moves.size(); ++i) leaf.branches[i].move = scratch_.moves[i];
  if (evaluator_) return look_up(leaf);
  if (defers_playouts_) {
    playouts_ = Random(random.bits());
    queued_.push_back(&leaf);
    return Answer::queued;
  }
  play_out(leaf, random);
  return Answer::given;
}

void GameModel::play_out(Leaf& leaf, Random& random) {
  // Logits that are almost equal put the moves in a random order.
  for (Branch& branch : leaf.branches) branch.weight = static_cast<float>(random.uniform()) * 1e-3F;
  played_out_ = leaf.state;
  rules_.game().play_out(played_out_.data(), random, scratch_);
  rules_.returns(played_out_.data(), leaf.values);
}

Model::Answer GameModel::look_up(Leaf& leaf) {
  const std::span observation = observations_.view().row(queued_.size());
  rules_.observe(leaf.state.data(), observation.data());
  if (!keys_.empty()) {
    const std::uint64_t key = hash_of(bytes_of(observation), hash_of(bytes_of(scratch_.moves), generation_));
    if (const std::size_t place = key & (keys_.size() - 1); keys_[place] == key) {
      ++counts.cache_hits;
      fill(leaf, cached_[place]);
      return Answer::cached;
    }
    queued_keys_.push_back(key);
  }
  queued_.push_back(&leaf);
  return Answer::queued;
}

void GameModel::fill(Leaf& leaf, const float* outputs) const {
  bool finite = true;
  for (Branch& branch : leaf.is_afterstate ? std::span<Branch>() : leaf.branches) {
    branch.weight = outputs[branch.move];
    finite &= std::isfinite(branch.weight);
  }
  auto seat = static_cast<std::size_t>(leaf.observer);
  for (const float value : std::span(outputs + rules_.moves(), players())) {
    finite &= std::isfinite(value);
    leaf.values[seat] = std::clamp(value, -1.0F, 1.0F);
    if (++seat == players()) seat = 0;
  }
  if (finite) return;
  std::vector<float> observation(rules_.observation_size());
  rules_.observe(leaf.state.data(), observation.data());
  if (!std::all_of(observation.begin(), observation.end(), [](float value) { return std::isfinite(value); }))
    rules_.fail("an observation that is not finite");
  throw Error("the network gave a value, or a legal move's logit, that is not finite");
}

void GameModel::evaluate() {
  const std::size_t rows = queued_.size();
  if (rows == 0) return;
  if (!evaluator_) {
    for (Leaf* leaf : queued_) play_out(*leaf, playouts_);
    return queued_.clear();
  }
  Zone zone(Activity::inference, "network");
  const Stopwatch watch;
  evaluator_->run(observations_.view().top(rows), queued_, outputs_.view().top(rows));
  counts += {.evaluations = static_cast<double>(rows),
             .batches = 1,
             .batch_room = static_cast<double>(observations_.rows()),
             .network_seconds = watch.seconds()};
  zone.next(Activity::search, "take outputs");
  for (std::size_t row = 0; row < rows; ++row) fill(*queued_[row], outputs_[row]);
  for (std::size_t row = 0; row < queued_keys_.size(); ++row) {
    const std::size_t place = queued_keys_[row] & (keys_.size() - 1);
    keys_[place] = queued_keys_[row];
    std::copy_n(outputs_[row], outputs_.columns(), cached_[place]);
  }
  queued_.clear();
  queued_keys_.clear();
}

}  // namespace rollick
