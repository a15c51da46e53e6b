// Fits the logistic regressions that turn a ranker's scores into probabilities.

#include <cmath>

#include "domains/proofs/logic/golden_order.h"
#include "domains/proofs/ranker/training_data.h"
#include "domains/proofs/ranking/ranking.h"

namespace rollick::ranker {
namespace {

struct Example {
  Calibration::Features features;
  bool is_true;
  double weight;
  Term entity = -1;
};

using Vector = std::array<double, Calibration::size>;

/// By Gaussian elimination. The matrix is positive definite.
Vector solve_linear(std::array<Vector, Calibration::size> matrix, Vector right) {
  for (std::size_t pivot = 0; pivot < right.size(); ++pivot) {
    for (std::size_t row = 0; row < right.size(); ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t column = 0; column < right.size(); ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (std::size_t row = 0; row < right.size(); ++row) right[row] /= matrix[row][row];
  return right;
}

/// Newton's method with short steps. A weak prior keeps the weights finite when the examples are few or separable. With
/// `hides_truths`, the examples that seem false hide as many true ones as are known, so a true fact is known only half
/// the time.
Calibration fit_logistic(const std::vector<std::vector<Example>>& groups, const Calibration::Features& prior,
                         bool hides_truths) {
  constexpr double prior_strength = 0.5;
  Calibration fitted{prior};
  for (int iteration = 0; iteration < 40; ++iteration) {
    std::array<Vector, Calibration::size> curvature{};
    Vector gradient{};
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      curvature[i][i] = prior_strength;
      gradient[i] = prior_strength * (fitted.weights[i] - prior[i]);
    }
    for (const std::vector<Example>& group : groups) {
      for (const auto& [features, is_true, weight, entity] : group) {
        const double probability = fitted.probability(features);
        const double known = hides_truths ? probability / (1 + probability) : probability;
        const double slope = hides_truths ? 1 - probability : 1;  // Of the logit of `known`, against the fitted logit.
        for (std::size_t i = 0; i < gradient.size(); ++i) {
          gradient[i] += weight * slope * (known - (is_true ? 1 : 0)) * features[i];
          const double scale = weight * slope * slope * known * (1 - known) * features[i];
          for (std::size_t j = 0; j < gradient.size(); ++j) curvature[i][j] += scale * features[j];
        }
      }
    }
    const Vector step = solve_linear(curvature, gradient);
    const double longest = std::abs(std::ranges::max(step, {}, [](double each) { return std::abs(each); }));
    if (!(longest > 1e-3)) break;
    for (std::size_t i = 0; i < step.size(); ++i)
      fitted.weights[i] -= static_cast<float>(step[i] / std::max(1.0, 2 * longest));
  }
  // A higher score never gives a lower probability.
  fitted.weights[1] = std::max(fitted.weights[1], 0.01F);
  fitted.weights.back() = std::max(fitted.weights.back(), 0.01F - fitted.weights[1]);
  return fitted;
}

/// The candidates that are `answers`; and those that make no known fact, of which the poor ones are sampled.
std::vector<Example> examples_of(const PathNetwork& network, const logic::Graph& graph,
                                 std::span<const logic::Edge> answers) {
  constexpr std::size_t thinning = 16;
  const std::vector<Calibration::Features> features = Calibration::features_of(network);
  std::vector<Example> examples;
  for (std::size_t i = 0; i < features.size(); ++i) {
    const Term entity = network.candidates()[i];
    const bool is_poor = features[i][1] - features[i][2] < -5;
    if (std::ranges::binary_search(answers, entity, {}, &logic::Edge::other)) {
      examples.push_back({features[i], true, 1, entity});
    } else if ((!is_poor || i % thinning == 0) && !graph.known.contains(network.walk().question().query.with(entity))) {
      examples.push_back({features[i], false, is_poor ? thinning : 1.0});
    }
  }
  return examples;
}

}  // namespace

void calibrate(Model& model, const TrainingData& data, bool hides_pair, ThreadPool& threads) {
  const logic::Graph& graph = *data.graph;
  const std::vector<logic::Atom> facts = spread_sample(data.held_out, 600);
  const logic::Facts held_out(data.held_out, graph.names.entities.size(), graph.names.relations.size());
  const logic::GoldenOrder order(data.plausible.size());
  std::vector<std::vector<Example>> asked(2 * facts.size());
  std::vector<std::vector<Example>> unasked(std::min<std::size_t>(data.plausible.size(), 1500));
  std::vector<std::unique_ptr<PathScorer>> scorers(threads.size());
  for (auto& scorer : scorers) scorer = std::make_unique<PathScorer>(model, data.index, hides_pair);
  threads.for_each(asked.size() + unasked.size(), [&](std::size_t index, std::size_t thread) {
    const bool is_asked = index < asked.size();
    const Term answer = is_asked ? facts[index / 2].terms[index % 2] : -1;
    const logic::OpenQuery query =
        is_asked ? logic::OpenQuery::of(facts[index / 2], index % 2) : data.plausible[order[index - asked.size()]];
    scorers[thread]->search(query, answer);
    const std::span answers = is_asked ? held_out.edges(query.entity, query.link % 2, query.with(answer).relation)
                                       : std::span<const logic::Edge>();
    (is_asked ? asked[index] : unasked[index - asked.size()]) = examples_of(scorers[thread]->network(), graph, answers);
  });
  // The priors are an answer's share among the candidates, and its odds against none.
  model.calibrations[static_cast<std::size_t>(Prior::asked)] = fit_logistic(asked, {0, 1, -1, 0, 0.5F}, false);

  // Each sampled query and each sampled fact stands for its share of all such.
  const double lacking = graph.valid.empty() ? static_cast<double>(graph.train.all().size()) / 10
                                             : static_cast<double>(graph.valid.size());
  const double query_weight = static_cast<double>(data.plausible.size()) / static_cast<double>(unasked.size()) /
                              (lacking / static_cast<double>(facts.size()));
  for (std::vector<Example>& group : unasked) {
    for (Example& example : group) example.weight *= query_weight;
  }
  for (std::size_t i = 0; i < facts.size(); ++i) {
    if (std::ranges::binary_search(data.plausible, logic::OpenQuery::of(facts[i], 1)))
      std::ranges::copy_if(asked[2 * i + 1], std::back_inserter(unasked.emplace_back()),
                           [&](const Example& example) { return example.entity == facts[i].terms[1]; });
  }
  model.calibrations[static_cast<std::size_t>(Prior::unasked)] = fit_logistic(unasked, {0, 1, 0, 0, 0}, true);
}

}  // namespace rollick::ranker
