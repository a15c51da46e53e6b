#include "domains/proofs/query_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/os/system.h"
#include "core/text.h"
#include "domains/proofs/logic/fact_files.h"
#include "domains/proofs/logic/prover.h"
#include "domains/proofs/logic/rule_files.h"
#include "nn/actor_critic.h"

namespace rollick {
namespace {

std::vector<ProvedQueries::Answer> answers_by_beam(Beam& beam, const logic::Graph& graph,
                                                   const std::vector<logic::Atom>& candidates, std::size_t width) {
  std::vector<ProvedQueries::Answer> answers;
  std::vector<Beam::Query> queries;
  for (const logic::Atom& atom : candidates) {
    if (graph.train.contains(atom)) {
      answers.push_back({{atom}, 1});
    } else {
      queries.push_back({atom});
    }
  }
  for (Beam::Result& result : beam.run(queries, {.width = width, .with_proofs = true})) {
    if (result.proof) answers.push_back({std::move(*result.proof), result.score});
  }
  return answers;
}

}  // namespace

QueryEngine::QueryEngine(const std::vector<Setting>& given, const StoredPolicy* policy, bool with_rules) {
  Options options;
  options_.declare(options);
  NetworkOptions layers;
  if (policy != nullptr) {
    if (policy->policy.env != proof_env_name)
      throw InputError(
          fmt::format("{} was trained on {}, not on proofs", policy->source, in_quotes(policy->policy.env)));
    Options of_network;
    layers.declare(of_network);
    options_.infers_layout = false;  // A policy of version 1 does not name that option.
    for (const Setting& setting : parse_toml(policy->policy.options, policy->source)) {
      if (setting.name.starts_with("env.")) options.set(setting, Origin::preset);
      if (setting.name.starts_with("network.")) of_network.set(setting, Origin::preset);
    }
    network_ = {policy->policy.network, policy->policy.parameters};
    untrained_spec_ = item_scorer(layers, GoalView::spaces(), network_->spec.item_tokens());
  }
  for (const Setting& setting : given) options.set(setting, Origin::user);
  const bool own_rules = policy != nullptr && !options.set_by_user("env.rules");
  graph_ = with_rules ? options_.load(own_rules ? policy->policy.env_data : "") : options_.load_facts();
  if (policy != nullptr && graph_->program() != policy->policy.env_data)
    throw InputError(fmt::format("{} was trained with other rules than {}; leave those out to use its own",
                                 policy->source, options_.rules));
}

std::vector<logic::Rule> QueryEngine::mine(const logic::MiningOptions& options, std::size_t threads) const {
  ThreadPool pool(threads > 0 ? threads : usable_cores());
  return logic::mine_rules(*graph_, options, pool);
}

int QueryEngine::height_for(const QueryOptions& options) const {
  return options.height ? static_cast<int>(*options.height) : graph_->usual_height();
}

ProvedQueries QueryEngine::prove(const logic::Source& queries, const QueryOptions& options) const {
  ProvedQueries all{height_for(options)};
  const std::vector<logic::Atom> atoms = logic::read_queries(queries, graph_->names);
  if (atoms.empty()) throw InputError(fmt::format("{} has no query", queries.name));
  if (std::error_code ignored;
      options_.graph != logic::demo_graph && !std::filesystem::is_directory(options_.graph, ignored))
    notice(fmt::format("{} facts of this file are held out; to prove from all, put it in a folder as train.txt",
                       graph_->valid.size() + graph_->test.size()));
  logic::Prover prover(*graph_, {}, logic::prover_memory());
  std::optional<Beam> beam;
  if (network_) beam.emplace(*graph_, options_, *network_);
  for (const logic::Atom& atom : atoms) {
    std::vector<ProvedQueries::Answer>& answers = all.queries.emplace_back(ProvedQueries::Query{atom}).answers;
    const std::vector<logic::Atom> candidates = atom.is_ground() ? std::vector{atom} : prover.answers(atom, all.height);
    if (beam) answers = answers_by_beam(*beam, *graph_, candidates, options.beam);
    for (std::size_t i = 0; !beam && i < candidates.size(); ++i) {
      if (std::optional<logic::Proof> proof = prover.prove(candidates[i], all.height))
        answers.push_back({std::move(*proof)});
    }
    std::ranges::stable_sort(answers, {}, [](const ProvedQueries::Answer& answer) {
      return answer.score ? -*answer.score : answer.proof.height();
    });
  }
  if (beam) all.pruned = beam->pruned();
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

RankReport QueryEngine::rank(const RankRequest& request, const QueryOptions& options) const {
  RankingPlan plan{facts_of(request.split), height_for(options), options.beam, request.negatives, request.seed};
  if (plan.negatives + 1 >= graph_->names.entities.size()) plan.negatives = 0;
  RankReport report{request.split, plan.facts.size(), plan.negatives, plan.height};
  std::mutex mutex;
  std::size_t done = 0;
  plan.progress = [&](std::size_t more) {
    const std::lock_guard lock(mutex);
    if (request.progress) request.progress(done += more, plan.facts.size() * (network_ ? 3 : 1));
  };
  ThreadPool threads(options.threads > 0 ? options.threads : usable_cores());
  const auto add_row = [&](const char* name, const Network* network) {
    const Scorer scorer{*graph_, options_, network};
    report.rows.push_back({name, rank_facts(scorer, plan, threads)});
    if (network != nullptr) report.rows.back().rollouts = roll_out(scorer, plan.facts, plan.seed);
  };
  if (network_) {
    add_row("policy", &*network_);
    const Network untrained{untrained_spec_, initial_parameters(untrained_spec_, request.seed)};
    add_row("untrained", &untrained);
  }
  add_row("confidence", nullptr);
  return report;
}

std::optional<Rollouts> QueryEngine::test_rollouts(std::uint64_t seed) const {
  if (!network_ || graph_->test.empty()) return std::nullopt;
  return roll_out({*graph_, options_, &*network_}, graph_->test, seed);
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
