#include "domains/proofs/ranker/algorithm.h"

#include <fmt/format.h>

#include "core/text.h"
#include "domains/proofs/env/options.h"
#include "domains/proofs/ranker/learner.h"
#include "domains/proofs/ranking/ranking.h"
#include "evaluate/episodes.h"

namespace rollick::ranker {
namespace {

/// A ranker takes no steps in the proof env, so this stands for the env with its facts alone.
class FactsEnv final : public BatchedEnv {
 public:
  explicit FactsEnv(std::shared_ptr<const logic::Graph> graph) : data(std::move(graph)) {}

  EnvInfo info() const override {
    EnvInfo info{.name = proof_env_name, .spec = {{Field::real("depth", {0}, {1})}, ActionSpace::discrete(1)}};
    info.spec.identity = fmt::format("{} facts, {:016x}", data.graph->train.all().size(), data.graph->fingerprint());
    return info;
  }

  std::size_t state_size() const override { return 0; }

  std::unique_ptr<VecEnv> make(EnvInfo /*info*/, const EnvBatch& /*batch*/) const override {
    throw InputError("a ranker takes no actions; 'rollick rank' and 'rollick prove' use it");
  }

  void check_initial(const std::string& relations, const std::string& source) const override {
    if (relations != relations_text(*data.graph))
      throw InputError(fmt::format("{} was trained with other relations", source));
  }

  TrainingData data;
};

class FactsBuilder final : public EnvBuilder {
 public:
  void declare(Options& options) override { options_.declare_graph(options); }

  BuiltEnv build(const std::string& stored) const override {
    auto env = std::make_shared<FactsEnv>(options_.load_facts(relations_in(stored)));
    return {.data = relations_text(*env->data.graph), .batched = env};
  }

  std::unique_ptr<EnvBuilder> another() const override { return std::make_unique<FactsBuilder>(); }

 private:
  ProofOptions options_;
};

const TrainingData& data_of(const EnvSource& env) {
  const auto* facts = dynamic_cast<const FactsEnv*>(env.batched());
  if (facts == nullptr) throw InputError("ranker learns from a graph: rollick train ranker proof env.graph=GRAPH");
  return facts->data;
}

class RankerAlgorithm final : public Algorithm {
 public:
  EnvChoice own_form_of(EnvChoice env) const override {
    if (env.name == proof_env_name) env.builder = std::make_shared<FactsBuilder>();
    return env;
  }

  void declare(Options& options) override {
    model_.declare(options);
    options.add("ranker.minibatch", learning_.minibatch, {shards, 1e5}, "The queries in one step of Adam.");
    options.add("ranker.learning_rate", learning_.learning_rate, {0, 1}, "Of Adam.");
    options.add("ranker.weight_decay", learning_.weight_decay, {0, 1},
                "Each step shrinks the weights by this times the rate.");
    options.add("ranker.walk_weight", learning_.walk_weight, {0, 100},
                "The weight of the loss that draws the paths towards the answer.");
    options.add("ranker.hide", hide_, {"auto", "fact", "pair"},
                "What a training query may not see: its fact, or all facts between the same two entities. auto takes "
                "pair if the valid facts' entities are seldom so joined.");
  }

  void finalize(const Options& /*options*/, const EnvSource& env) override {
    const TrainingData& data = data_of(env);
    model_.length = model_.shape_for(*data.graph).length;
    if (hide_ == "auto") {
      hide_ = data.valid_pairs_are_unlinked() ? "pair" : "fact";
      if (hide_ == "pair")
        notice("training facts seldom join the two entities of a valid fact, so ranker.hide=pair makes training alike");
    }
    learning_.hides_pair = hide_ == "pair";
  }

  std::optional<UsualLengths> usual_lengths(const EnvSource& env) const override {
    const auto epoch = static_cast<std::int64_t>(2 * data_of(env).targets.size());
    return UsualLengths{.steps = std::clamp<std::int64_t>(3 * epoch, 30'000, 2'000'000),
                        .between_evaluations = std::clamp<std::int64_t>(epoch / 2, 10'000, 200'000)};
  }

  std::optional<Evaluation> evaluate(const Policy& policy, const EnvSource& env, const EpisodePlan& plan,
                                     ThreadPool& threads) const override {
    const TrainingData& data = data_of(env);
    const logic::Graph& graph = *data.graph;
    if (plan.stochastic || plan.renderer != nullptr) throw InputError("a ranker neither samples nor draws");
    const bool is_test = plan.purpose == Purpose::test_envs && !graph.test.empty();
    const std::vector<logic::Atom> facts = spread_sample(is_test ? graph.test : data.held_out, (plan.episodes + 1) / 2);
    const Model model = Model::of(policy, graph, "the policy");
    const auto make_scorer = [&] { return std::make_shared<PathScorer>(model, data.index, learning_.hides_pair); };
    std::vector<double> ranks = rank_facts(graph, make_scorer, {0, 1}, {facts}, threads)[0];
    std::vector<PlayedEpisode> episodes(std::min(ranks.size(), plan.episodes));
    for (std::size_t i = 0; i < episodes.size(); ++i) episodes[i] = {1 / ranks[i], 1};
    return evaluation_of(episodes);
  }

  bool keeps_only_best() const override { return true; }

  void check_initial(const Policy& policy, const std::string& source) const override {
    const ModelOptions own = ModelOptions::of(policy, source);
    if (own.length != model_.length || own.width != model_.width)
      throw InputError(
          fmt::format("{} has another ranker.length or ranker.width; leave them out to take its own", source));
  }

  double bytes(const EnvSource& env, std::size_t threads) const override {
    const TrainingData& data = data_of(env);
    const Shape shape = model_.shape_for(*data.graph);
    const std::size_t rows = model_.limits.step_facts + 6 * std::max(model_.limits.beam, model_.limits.candidates);
    const std::size_t each_thread = 2 * rows * shape.width * shape.length + 3 * data.index.entities();
    return 4 * static_cast<double>((shards + 16) * Layout(shape).size + threads * each_thread);
  }

  std::string playing_options() const override {
    ModelOptions kept = model_;
    Options options;
    kept.declare(options);
    return options.to_toml([](const std::string& /*name*/) { return true; });
  }

  std::size_t useful_threads() const override { return shards; }

  TuningHints tuning_hints() const override {
    return {.memory = "ranker.width",
            .learning_batch = "ranker.minibatch",
            .parallel_work = "ranker.minibatch",
            .about_learning =
                "following paths. A lower ranker.length, ranker.beam or ranker.step_facts is faster, "
                "but reaches fewer answers."};
  }

  std::unique_ptr<Learner> start(const LearnerContext& context) const override {
    return make_learner(data_of(context.env), model_, learning_, context);
  }

 private:
  ModelOptions model_;
  LearningOptions learning_;
  std::string hide_ = "auto";
};

}  // namespace

std::unique_ptr<Algorithm> make_algorithm() { return std::make_unique<RankerAlgorithm>(); }

}  // namespace rollick::ranker
