#include "domains/proofs/ranker/learner.h"

#include <cmath>

#include "core/work_limit.h"
#include "domains/proofs/logic/golden_order.h"
#include "kernels/adam.h"
#include "kernels/targets.h"

namespace rollick::ranker {
namespace {

class RankerLearner final : public Learner {
 public:
  RankerLearner(const TrainingData& data, const ModelOptions& model, LearningOptions options,
                const LearnerContext& context)
      : data_(data),
        options_(std::move(options)),
        limits_(model.limits),
        threads_(context.threads),
        seed_(context.seed),
        spaces_(context.env.info().spec),
        weights_(context.initial != nullptr ? Model::of(*context.initial, *data.graph, "run.init").weights
                                            : fresh_weights(model.shape_for(*data.graph), context.seed)),
        average_(weights_.values),
        gradient_(average_.size()),
        first_moments_(average_.size()),
        second_moments_(average_.size()),
        shard_gradients_(shards, gradient_),
        outcomes_(options_.minibatch) {
    for (std::size_t thread = 0; thread < threads_.size(); ++thread)
      networks_.push_back(std::make_unique<PathNetwork>(weights_, data_.index, limits_));
  }

  void iterate(double progress, Metrics& metrics) override {
    Outcome total;
    double answered = 0;
    const double rate = options_.learning_rate.at(progress);
    for (std::size_t done = 0; done < iteration_queries; done += options_.minibatch) {
      threads_.for_each(shards, [this](std::size_t shard, std::size_t thread) { learn(shard, *networks_[thread]); });
      step(rate);
      for (const Outcome& outcome : outcomes_) {
        if (!outcome.has_answer) continue;
        ++answered;
        total.losses = {total.losses.answer + outcome.losses.answer, total.losses.walk + outcome.losses.walk};
        total.reached += outcome.reached;
        total.reciprocal_rank += outcome.reciprocal_rank;
      }
    }
    episodes_ = {episodes_.count + static_cast<std::int64_t>(answered), total.reciprocal_rank / answered, 1};
    metrics.insert(metrics.end(), {{"train/loss", total.losses.answer / answered},
                                   {"train/walk_loss", total.losses.walk / std::max(total.reached, 1.0)},
                                   {"train/answers_reached", total.reached / answered},
                                   {"train/learning_rate", rate}});
  }

  std::int64_t steps() const override { return updates_ * static_cast<std::int64_t>(options_.minibatch); }
  EpisodeSummary episodes() const override { return episodes_; }
  std::size_t parameter_count() const override { return average_.size(); }

  double arithmetic() const override {
    double flop = 0;
    for (const auto& network : networks_) flop += network->flop();
    return flop;
  }

  Policy policy() const override {
    if (arrays_updates_ != updates_) {
      const Zone zone(Activity::evaluation, "calibrate");
      Model model{{weights_.layout.shape, average_}, limits_};
      calibrate(model, data_, options_.hides_pair, threads_);
      arrays_ = model.arrays();
      arrays_updates_ = updates_;
    }
    return {.spaces = spaces_, .arrays = arrays_};
  }

  void save(Archive& archive) const override {
    archive.refer_to("ranker.weights", weights_.values);
    archive.refer_to("ranker.average", average_);
    archive.refer_to("ranker.first_moments", first_moments_);
    archive.refer_to("ranker.second_moments", second_moments_);
    archive.put("ranker.counts", std::array{updates_, episodes_.count});
    archive.put_value("ranker.mean_return", episodes_.mean_return.value_or(0));
  }

  void load(const Archive& archive) override {
    archive.get("ranker.weights", weights_.values);
    archive.get("ranker.average", average_);
    archive.get("ranker.first_moments", first_moments_);
    archive.get("ranker.second_moments", second_moments_);
    std::array<std::int64_t, 2> counts{};
    archive.get("ranker.counts", counts);
    updates_ = counts[0];
    episodes_ = {counts[1], archive.value<double>("ranker.mean_return"), 1};
    weights_.transpose();
  }

 private:
  static constexpr std::size_t iteration_queries = 512;

  /// One query in this many has no missing answer, which teaches the network to say so.
  static constexpr std::uint64_t unanswered_every = 8;

  struct Outcome {
    bool has_answer = false;
    PathNetwork::Losses losses{};
    double reached = 0;
    double reciprocal_rank = 0;
  };

  static Weights fresh_weights(const Shape& shape, std::uint64_t seed) {
    return {shape, Layout(shape).initial_parameters(seed)};
  }

  /// An epoch asks for the head and for the tail of every target.
  Question question(std::uint64_t number) const {
    if (number % unanswered_every == unanswered_every - 1) {
      Random random = generator(seed_, number, Purpose::training_envs);
      return {data_.plausible[random.bits() % data_.plausible.size()]};
    }
    const std::uint64_t place = number - number / unanswered_every;
    const std::uint64_t epoch = 2 * data_.targets.size();
    const std::uint64_t start = generator(seed_, place / epoch, Purpose::shuffling).bits() % epoch;
    const std::size_t asked = logic::GoldenOrder(epoch, start)[place];
    const logic::Atom& fact = data_.targets[asked / 2];
    const Term answer = fact.terms[asked % 2];
    return {logic::OpenQuery::of(fact, asked % 2), answer, options_.hides_pair, answer};
  }

  void learn(std::size_t shard, PathNetwork& network) {
    const kernels::FlushDenormals flush;
    const Range queries = Range{0, options_.minibatch}.part(shard, shards);
    std::ranges::fill(shard_gradients_[shard], 0);
    for (std::size_t i = queries.first; i < queries.end(); ++i) {
      stop_if_asked();
      Zone zone(Activity::learning, "follow paths");
      const Question asked = question(static_cast<std::uint64_t>(steps()) + i);
      network.forward(asked);
      zone.next(Activity::learning, "backward");
      Outcome& outcome = outcomes_[i] = {
          asked.kept >= 0, network.backward(static_cast<float>(options_.walk_weight), shard_gradients_[shard].data())};
      if (const std::optional<std::uint32_t> place =
              outcome.has_answer ? network.walk().place_of(asked.kept) : std::nullopt) {
        const auto rank = std::ranges::count_if(
            network.scores(), [own = network.scores()[*place]](float score) { return !(score < own); });
        outcome.reached = 1;
        outcome.reciprocal_rank = 1 / static_cast<double>(rank);
      }
    }
  }

  void step(double rate) {
    const Zone zone(Activity::learning, "optimiser");
    std::array<const float*, shards> parts{};
    std::ranges::transform(shard_gradients_, parts.begin(), [](const Buffer<float>& each) { return each.data(); });
    const auto part = [vectors = Range{0, gradient_.size() / vector_floats}](std::size_t index) {
      const Range own = vectors.part(index, shards);
      return Range{own.first * vector_floats, own.count * vector_floats};
    };
    std::array<double, shards> squares{};
    threads_.for_each(shards, [&](std::size_t index, std::size_t /*thread*/) {
      squares[index] = kernels::sum_in_order(parts, part(index), gradient_.data());
    });
    const double norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
    if (!std::isfinite(norm)) throw Error("the gradient is not finite; lower ranker.learning_rate");
    const auto updates = static_cast<double>(++updates_);
    const double warm_rate = rate * std::min(1.0, updates / 20);
    const kernels::AdamSettings settings{warm_rate, 0.9, 0.99, 1e-3, static_cast<double>(options_.minibatch)};
    // A policy is the average of the recent weights, which is better than the last while the rate is high.
    const auto tau = static_cast<float>(std::max(1 / (1 + updates / 10), 0.002));
    const auto decay = static_cast<float>(1 - warm_rate * options_.weight_decay);
    threads_.for_each(shards, [&](std::size_t index, std::size_t /*thread*/) {
      const kernels::FlushDenormals flush;
      const Range own = part(index);
      for (float& value : std::span(weights_.values).subspan(own.first, own.count)) value *= decay;
      kernels::adam({weights_.values.data(), gradient_.data(), first_moments_.data(), second_moments_.data(),
                     average_.data(), tau},
                    own, settings, updates_, norm);
    });
    weights_.transpose();
  }

  const TrainingData& data_;
  LearningOptions options_;
  WalkLimits limits_;
  ThreadPool& threads_;
  std::uint64_t seed_;
  EnvSpec spaces_;
  Weights weights_;
  Buffer<float> average_;
  Buffer<float> gradient_;
  Buffer<float> first_moments_;
  Buffer<float> second_moments_;
  std::vector<Buffer<float>> shard_gradients_;
  std::vector<std::unique_ptr<PathNetwork>> networks_;
  std::vector<Outcome> outcomes_;
  std::int64_t updates_ = 0;
  EpisodeSummary episodes_;
  mutable std::vector<NamedArray> arrays_;  ///< Of the policy, which takes a while to calibrate, after so many updates.
  mutable std::int64_t arrays_updates_ = -1;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const TrainingData& data, const ModelOptions& model,
                                      const LearningOptions& options, const LearnerContext& context) {
  return std::make_unique<RankerLearner>(data, model, options, context);
}

}  // namespace rollick::ranker
