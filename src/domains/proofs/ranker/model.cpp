#include "domains/proofs/ranker/model.h"

#include <fmt/format.h>

#include <cmath>

#include "core/options.h"
#include "core/text.h"
#include "kernels/targets.h"

namespace rollick::ranker {
namespace {

constexpr const char* calibration_name = "calibration";

}  // namespace

ModelOptions ModelOptions::of(const Policy& policy, const std::string& source) {
  ModelOptions own;
  Options options;
  own.declare(options);
  for (const Setting& setting : parse_toml(policy.options, source)) {
    if (setting.name.starts_with("ranker.")) options.set(setting, Origin::preset);
  }
  return own;
}

void ModelOptions::declare(Options& options) {
  options.add("ranker.length", length, {0, logic::max_atoms},
              "The most facts in a path; 0 for 6 in a sparse graph, and else 4.");
  options.add("ranker.width", width, {16, 512}, "The numbers in an entity's state, a multiple of 16.");
  options.add("ranker.beam", limits.beam, {1, 1e5}, "The entities from which the paths go on after each step.");
  options.add("ranker.candidates", limits.candidates, {1, 1e5}, "The answers that are scored for a query.");
  options.add("ranker.step_facts", limits.step_facts, {1, 1e7}, "The facts that one step of a query follows.");
}

Shape ModelOptions::shape_for(const logic::Graph& graph) const {
  if (width % vector_floats != 0)
    throw InputError(fmt::format("ranker.width takes a multiple of {}, but got {}", vector_floats, width));
  return {2 * graph.names.relations.size(), length > 0 ? length : (graph.is_sparse() ? 6 : 4), width};
}

std::vector<Calibration::Features> Calibration::features_of(const PathNetwork& network) {
  const std::span scores = network.scores();
  if (scores.empty()) return {};
  const float best = std::ranges::max(scores);
  float total = 0;
  for (const float score : scores) total += std::exp(score - best);
  const float log_total = best + std::log(total);
  const float log_known = log_of_count(1 + network.walk().known_answers().size());
  std::vector<Features> all;
  all.reserve(scores.size());
  // The last lets the line bend for the leading answers, which matter most and are far outnumbered.
  for (const float score : scores)
    all.push_back({1, score, log_total, log_known, std::max(score - log_total + 3, 0.0F)});
  return all;
}

double Calibration::probability(const Features& features) const {
  return 1 / (1 + std::exp(-std::inner_product(features.begin(), features.end(), weights.begin(), 0.0)));
}

Model Model::of(const Policy& policy, const logic::Graph& graph, const std::string& source) {
  const ModelOptions own = ModelOptions::of(policy, source);
  const auto array = [&](const std::string& name, std::size_t size) {
    const auto found = std::ranges::find(policy.arrays, name, &NamedArray::name);
    if (found == policy.arrays.end() || found->values.size() != size)
      throw InputError(fmt::format("{} is damaged: it has no array {} of the right size", source, in_quotes(name)));
    return std::span(found->values);
  };
  const Shape shape = own.shape_for(graph);
  std::vector<float> flat;
  for (const Layout::Block& block : Layout(shape).blocks)
    std::ranges::copy(array(block.name, block.rows * block.columns), std::back_inserter(flat));
  Model model{{shape, flat}, own.limits};
  const std::span calibrations = array(calibration_name, 2 * Calibration::size);
  for (const std::size_t i : {0U, 1U})
    std::copy_n(&calibrations[i * Calibration::size], Calibration::size, model.calibrations[i].weights.begin());
  return model;
}

std::vector<NamedArray> Model::arrays() const {
  std::vector<NamedArray> all;
  for (const Layout::Block& block : weights.layout.blocks) {
    const float* first = weights.values.data() + block.offset;
    all.push_back({block.name, block.columns, {first, first + block.rows * block.columns}});
  }
  all.push_back({calibration_name, Calibration::size, {}});
  for (const Calibration& each : calibrations) std::ranges::copy(each.weights, std::back_inserter(all.back().values));
  return all;
}

std::string relations_text(const logic::Graph& graph) {
  std::string text;
  for (const std::string& name : graph.names.relations.names()) text += logic::written(name, true) + " ";
  return text;
}

std::vector<std::string> relations_in(const std::string& text) {
  std::vector<std::string> names;
  for (logic::Scanner scanner(text); !scanner.at_end();) names.push_back(scanner.name("").text);
  return names;
}

void PathScorer::search(const logic::OpenQuery& query, Term ranked) {
  const kernels::FlushDenormals flush;
  network_.forward({query, depends_on(query, ranked) ? ranked : -1, hides_pair_});
}

std::span<const ScoredEntity> PathScorer::candidates(std::size_t variant) {
  candidates_.clear();
  for (std::size_t i = 0; i < network_.scores().size(); ++i) {
    if (!std::isfinite(network_.scores()[i])) throw Error("the ranker gave a score that is not finite");
    candidates_.push_back({network_.candidates()[i], network_.scores()[i]});
  }
  if (variant == 0) return candidates_;
  const std::vector<Calibration::Features> features = Calibration::features_of(network_);
  for (std::size_t i = 0; i < features.size(); ++i)
    candidates_[i].score = model_.calibrations[variant - 1].probability(features[i]);
  return candidates_;
}

std::vector<logic::Proof> PathScorer::proofs(Term answer, std::size_t count) {
  const Walk& walk = network_.walk();
  const logic::OpenQuery query = walk.question().query;
  std::vector<logic::Proof> found;
  for (const WeightedPath& path : walk.paths_to(walk.place_of(answer).value_or(0), 4 * count)) {
    logic::Proof proof{query.with(answer)};
    logic::Chain chain;
    Term at = query.entity;
    for (const auto& [link, end] : path.facts) {
      chain.push_back(link);
      proof.premises.push_back({logic::atom_of(std::exchange(at, end), link, end)});
    }
    const bool is_from_tail = query.link % 2 == 1;
    if (is_from_tail) std::ranges::reverse(proof.premises);
    proof.chain = is_from_tail ? chain.reversed() : chain;
    if (found.size() < count && std::ranges::count(found, proof.chain, &logic::Proof::chain) == 0)
      found.push_back(std::move(proof));
  }
  return found;
}

}  // namespace rollick::ranker
