#include "domains/proofs/query_engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/os/system.h"
#include "core/text.h"
#include "domains/proofs/logic/fact_files.h"
#include "domains/proofs/logic/prover.h"
#include "domains/proofs/logic/rule_files.h"
#include "nn/actor_critic.h"

namespace rollick {
namespace {

constexpr std::size_t usual_top = 10;

std::vector<ProvedAnswer> answers_by_beam(Beam& beam, const logic::Graph& graph,
                                          const std::vector<logic::Atom>& candidates, std::size_t width) {
  std::vector<ProvedAnswer> answers;
  std::vector<Beam::Query> queries;
  for (const logic::Atom& atom : candidates) {
    if (graph.train.contains(atom)) {
      answers.push_back({{{atom}}, 1});
    } else {
      queries.push_back({atom});
    }
  }
  for (Beam::Result& result : beam.run(queries, {.width = width, .with_proofs = true})) {
    if (result.proof) answers.push_back({{std::move(*result.proof)}, result.score});
  }
  return answers;
}

std::size_t threads_for(std::size_t wanted) { return wanted > 0 ? wanted : usable_cores(); }

}  // namespace

QueryEngine::QueryEngine(const std::vector<Setting>& given, const StoredPolicy* policy, bool with_rules) {
  Options options;
  options_.declare(options);
  if (policy != nullptr) {
    if (policy->policy.env != proof_env_name)
      throw InputError(
          fmt::format("{} was trained on {}, not on proofs", policy->source, in_quotes(policy->policy.env)));
    // A policy of version 1 does not name these options.
    options_.infers_layout = false;
    options_.max_rules = options_.rerank = 0;
    for (const Setting& setting : parse_toml(policy->policy.options, policy->source)) {
      if (setting.name.starts_with("env.")) options.set(setting, Origin::preset);
    }
  }
  const ProofOptions trained = options_;
  for (const Setting& setting : given) options.set(setting, Origin::user);
  std::error_code ignored;
  is_lone_file_ = std::filesystem::is_regular_file(options_.graph, ignored);
  if (policy != nullptr && is_lone_file_ && options_.graph == trained.graph &&
      options_.split_seed != trained.split_seed)
    notice(fmt::format("the policy was trained with env.split_seed={}, so it has seen some of these held-out facts",
                       trained.split_seed));
  if (policy == nullptr) {
    graph_ = with_rules ? options_.load() : options_.load_facts();
  } else if (policy->policy.arrays.empty()) {
    open_proof_policy(*policy, options.set_by_user("env.rules"));
  } else {
    if (options.set_by_user("env.rules"))
      throw InputError(fmt::format("{} is a ranker, which finds its own paths and takes no rules", policy->source));
    graph_ = options_.load_facts(ranker::relations_in(policy->policy.env_data));
    ranker_ = std::make_shared<ranker::Model>(ranker::Model::of(policy->policy, *graph_, policy->source));
  }
}

void QueryEngine::open_proof_policy(const StoredPolicy& policy, bool has_given_rules) {
  NetworkOptions layers;
  Options of_network;
  layers.declare(of_network);
  for (const Setting& setting : parse_toml(policy.policy.options, policy.source)) {
    if (setting.name.starts_with("network.")) of_network.set(setting, Origin::preset);
  }
  network_ = {policy.policy.network, policy.policy.parameters};
  untrained_spec_ = item_scorer(layers, GoalView::spaces(), network_->spec.item_tokens());
  if (has_given_rules) with_given_rules_ = options_.load();
  graph_ = has_given_rules ? options_.with_acting_rules(with_given_rules_) : options_.load(policy.policy.env_data);
  if (graph_->program() != policy.policy.env_data)
    throw InputError(fmt::format("{} was trained with other rules than {}; leave those out to use its own",
                                 policy.source, options_.rules));
}

bool QueryEngine::may_lack_rules() const {
  const auto is_full = [this](const std::vector<std::uint32_t>& rules) { return rules.size() == options_.max_rules; };
  return network_ && options_.max_rules > 0 && std::ranges::any_of(graph_->by_head, is_full);
}

// A proof policy keeps only the rules that are its actions, so the others come from the file that it was trained with.
std::shared_ptr<const logic::Graph> QueryEngine::graph_for_ranking() const {
  if (with_given_rules_) return with_given_rules_;
  if (!may_lack_rules()) return graph_;
  std::string cause = "they have changed";
  try {
    const NoticeFilter silence(NoticeFilter::Show::none);
    std::shared_ptr<const logic::Graph> all = options_.load();
    if (options_.with_acting_rules(all)->program() == graph_->program()) return all;
  } catch (const InputError& error) {
    cause = error.what();
  }
  notice(fmt::format("only the policy's own {} rules count, since those that it was trained with are not at hand: {}",
                     graph_->rules.size(), cause));
  return graph_;
}

std::vector<logic::Rule> QueryEngine::mine(const logic::MiningOptions& options, std::size_t threads) const {
  ThreadPool pool(threads_for(threads));
  return logic::mine_rules(*graph_, options, pool);
}

int QueryEngine::height_for(const logic::Graph& graph, const QueryOptions& options) const {
  if (ranker_ && options.height) throw InputError("a ranker's proofs are paths, so it takes no height");
  if (ranker_) return 1;
  if (options.height) return static_cast<int>(*options.height);
  return may_lack_rules() ? 1 : graph.usual_height();
}

QueryEngine::Scoring QueryEngine::scoring_for(const logic::Graph& graph, const QueryOptions& options,
                                              ThreadPool& threads) const {
  Scoring scoring;
  if (ranker_) {
    scoring.links =
        std::make_shared<logic::LinkIndex>(graph.train, graph.names.entities.size(), graph.names.relations.size());
    scoring.make_scorer = [this, links = scoring.links] {
      return std::make_shared<ranker::PathScorer>(*ranker_, *links);
    };
    return scoring;
  }
  scoring.rules = std::make_shared<RuleIndex>(graph);
  scoring.links = {scoring.rules, &scoring.rules->links};
  scoring.make_scorer = [rules = scoring.rules, height = height_for(graph, options),
                         memory = logic::prover_memory() / static_cast<double>(threads.size())] {
    return std::make_shared<RuleScorer>(*rules, height, memory);
  };
  scoring.variant = choose_variant(graph, scoring.make_scorer, RuleScorer::variants, threads);
  return scoring;
}

void QueryEngine::search_completely(ProvedQueries& all, const QueryOptions& options) const {
  logic::Prover prover(*graph_, {}, logic::prover_memory());
  std::optional<Beam> beam;
  if (network_) beam.emplace(*graph_, options_, *network_);
  for (auto& [atom, answers] : all.queries) {
    const std::vector<logic::Atom> candidates = atom.is_ground() ? std::vector{atom} : prover.answers(atom, all.height);
    if (beam) answers = answers_by_beam(*beam, *graph_, candidates, options.beam);
    for (std::size_t i = 0; !beam && i < candidates.size(); ++i) {
      if (std::optional<logic::Proof> proof = prover.prove(candidates[i], all.height))
        answers.push_back({{std::move(*proof)}});
    }
    std::ranges::stable_sort(answers, {}, [](const ProvedAnswer& answer) {
      return answer.score ? -*answer.score : answer.proofs[0].height();
    });
    if (options.top) answers.resize(std::min(answers.size(), graph_->train.count(atom) + *options.top));
  }
  if (beam) all.pruned = beam->pruned();
}

void QueryEngine::predict(ProvedQueries& all, const QueryOptions& options) const {
  ThreadPool threads(threads_for(options.threads));
  const Scoring scoring = scoring_for(*graph_, options, threads);
  const auto predictor = [&](ranker::Prior prior) {
    return Predictor{*graph_, scoring.make_scorer, ranker_ ? ranker::PathScorer::variant_of(prior) : scoring.variant};
  };
  const std::size_t top = options.top.value_or(usual_top);
  ScorerPool(scoring.make_scorer, threads)
      .for_each(all.queries.size(), options.progress,
                [&](std::size_t index, AnswerScorer& scorer, std::size_t /*thread*/) {
                  auto& [atom, answers] = all.queries[index];
                  if (atom.constants() > 0) answers = predictor(ranker::Prior::asked).answers(scorer, atom, top);
                });
  for (auto& [atom, answers] : all.queries) {
    if (atom.constants() > 0) continue;
    std::vector<logic::OpenQuery> queries = scoring.links->plausible_queries();
    std::erase_if(queries, [link = logic::link_of(atom.relation, 0)](const auto& query) { return query.link != link; });
    answers = predictor(ranker::Prior::unasked).likeliest(queries, graph_->train, top, threads);
  }
}

ProvedQueries QueryEngine::prove(const logic::Source& queries, const QueryOptions& options) const {
  ProvedQueries all{height_for(*graph_, options)};
  for (const logic::Atom& atom : logic::read_queries(queries, graph_->names)) all.queries.push_back({atom});
  if (all.queries.empty()) throw InputError(fmt::format("{} has no query", queries.name));
  if (const std::size_t held_out = graph_->valid.size() + graph_->test.size(); is_lone_file_ && held_out > 0)
    notice(fmt::format("{} facts of this file are held out; to prove from all, put it in a folder as train.txt",
                       held_out));
  if (!ranker_ && !network_ && !options.top && graph_->has_many_rules() && graph_->rules[0].counts)
    notice("mined rules are often wrong; --top N gives the likeliest answers, with their scores");
  ranker_ || (options.top && !network_) ? predict(all, options) : search_completely(all, options);
  return all;
}

ProvedQueries QueryEngine::missing(std::size_t count, const QueryOptions& options) const {
  if (network_) throw InputError("missing facts are listed by rules or by a ranker, and not by a policy of ppo");
  ProvedQueries all{height_for(*graph_, options)};
  ThreadPool threads(threads_for(options.threads));
  const Scoring scoring = scoring_for(*graph_, options, threads);
  const Predictor predictor{*graph_, scoring.make_scorer,
                            ranker_ ? ranker::PathScorer::variant_of(ranker::Prior::unasked) : scoring.variant,
                            options.progress};
  for (ProvedAnswer& answer : predictor.likeliest(scoring.links->plausible_queries(), graph_->known, count, threads))
    all.queries.push_back({answer.proofs[0].atom, {answer}});
  return all;
}

std::span<const logic::Atom> QueryEngine::facts_of(const std::string& split) const {
  if (split != "valid" && split != "test")
    throw InputError(fmt::format("unknown split {}; expected valid or test", in_quotes(split)));
  const std::vector<logic::Atom>& facts = split == "valid" ? graph_->valid : graph_->test;
  if (facts.empty()) throw InputError(fmt::format("{} has no {} facts to rank", options_.graph, split));
  const auto repeated =
      std::ranges::count_if(facts, [this](const logic::Atom& fact) { return graph_->train.contains(fact); });
  if (repeated > 0) notice(fmt::format("{} of the {} facts are training facts too", repeated, split));
  return facts;
}

void QueryEngine::add_policy_rows(RankReport& report, const Scoring& scoring, const RankingPlan& plan,
                                  const QueryOptions& options, ThreadPool& threads) const {
  const BeamScorer::Plan beam{report.height, options.beam, scoring.variant,
                              logic::prover_memory() / static_cast<double>(threads.size())};
  const Network untrained{untrained_spec_, initial_parameters(untrained_spec_, plan.seed)};
  for (const Network* network : {&*network_, &untrained}) {
    std::vector<std::shared_ptr<BeamScorer>> scorers;
    const auto make_scorer = [&] {
      return scorers.emplace_back(std::make_shared<BeamScorer>(*scoring.rules, *graph_, options_, *network, beam));
    };
    const bool is_blended = network != &untrained && options_.rerank > 0;
    const std::size_t variant =
        is_blended ? choose_variant(*graph_, make_scorer, BeamScorer::powers.size(), threads) : BeamScorer::beam_alone;
    scorers.clear();
    const Ranking ranking(rank_facts(*graph_, make_scorer, {variant, 1}, plan, threads)[0]);
    Rollouts rollouts = roll_out(*graph_, options_, *network, plan.facts, plan.seed);
    for (const auto& scorer : scorers) rollouts.pruned += scorer->pruned();
    report.rows.push_back(
        {network == &untrained ? "untrained" : "policy", ranking,
         is_blended ? fmt::format("confidence times the beam's score to the power {}", BeamScorer::powers[variant])
                    : "",
         rollouts});
  }
}

RankReport QueryEngine::rank(const RankRequest& request, const QueryOptions& options) const {
  RankingPlan plan{facts_of(request.split), request.negatives, request.seed, options.progress};
  if (plan.negatives + 1 >= graph_->names.entities.size()) plan.negatives = 0;
  const std::shared_ptr<const logic::Graph> graph = graph_for_ranking();
  RankReport report{request.split, plan.facts.size(), plan.negatives, height_for(*graph, options)};
  ThreadPool threads(threads_for(options.threads));
  const Scoring scoring = scoring_for(*graph, options, threads);
  if (network_) add_policy_rows(report, scoring, plan, options, threads);
  const Ranking ranking(rank_facts(*graph, scoring.make_scorer, {scoring.variant, 1}, plan, threads)[0]);
  report.rows.push_back(
      {ranker_ ? "policy" : "confidence", ranking, ranker_ ? "" : RuleScorer::describe(scoring.variant)});
  return report;
}

std::optional<Rollouts> QueryEngine::test_rollouts(std::uint64_t seed) const {
  if (!network_ || graph_->test.empty()) return std::nullopt;
  return roll_out(*graph_, options_, *network_, graph_->test, seed);
}

void check_free_for_rules(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(std::filesystem::absolute(path).parent_path(), ignored))
    throw InputError(fmt::format("there is no folder for {}", path.string()));
  if (!std::filesystem::exists(path, ignored)) return;
  const std::string text = logic::read_source(path.string()).text;
  if (!text.empty() && !text.starts_with(logic::mined_rules_mark))
    throw InputError(fmt::format("{} was not written by mine, so it is not overwritten", path.string()));
}

}  // namespace rollick
