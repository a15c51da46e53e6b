#include "domains/proofs/output.h"

#include <fmt/format.h>

#include "core/json.h"
#include "core/text.h"

namespace rollick {
namespace {

std::string counted(std::size_t count) { return with_commas(static_cast<std::int64_t>(count)); }

/// Nothing for a fact.
std::optional<std::string> rule_text(const logic::Proof& proof, const logic::Graph& graph) {
  if (proof.chain) return graph.names.text(logic::rule_of_chain(*proof.chain, proof.atom.relation));
  return proof.rule ? std::optional(graph.names.text(graph.rules[*proof.rule])) : std::nullopt;
}

Json proof_json(const logic::Proof& proof, const logic::Graph& graph) {
  const std::optional<std::string> rule = rule_text(proof, graph);
  Json premises = Json::array();
  for (const logic::Proof& premise : proof.premises) premises.push_back(proof_json(premise, graph));
  return {{"relation", graph.names.relations.name(proof.atom.relation)},
          {"head", graph.names.entities.name(proof.atom.terms[0])},
          {"tail", graph.names.entities.name(proof.atom.terms[1])},
          {"rule", rule ? Json(*rule) : Json()},
          {"premises", std::move(premises)}};
}

std::string proof_tree(const logic::Proof& proof, const logic::Graph& graph, std::size_t indent) {
  const std::optional<std::string> rule = rule_text(proof, graph);
  std::string text =
      fmt::format("{:{}}{}  {}\n", "", indent, graph.names.text(proof.atom), rule ? "by " + *rule : "is a fact");
  for (const logic::Proof& premise : proof.premises) text += proof_tree(premise, graph, indent + 2);
  return text;
}

std::string answer_text(const ProvedAnswer& answer, const QueryEngine& engine) {
  const logic::Graph& graph = engine.graph();
  std::string text = proof_tree(answer.proofs[0], graph, 2);
  if (answer.score && !(engine.has_ranker() && answer.proofs[0].premises.empty()))
    text.insert(text.find('\n'),
                fmt::format("  ({} {:.3g})", engine.has_ranker() ? "probability" : "score", *answer.score));
  for (const logic::Proof& other : std::span(answer.proofs).subspan(1)) {
    text += fmt::format("    also by {}\n", rule_text(other, graph).value_or(""));
    for (const logic::Proof& premise : other.premises) text += proof_tree(premise, graph, 6);
  }
  return text;
}

void add_facts_of(const logic::Proof& proof, const logic::Graph& graph, std::vector<std::string>& facts) {
  if (proof.premises.empty()) facts.push_back(graph.names.text(proof.atom));
  for (const logic::Proof& premise : proof.premises) add_facts_of(premise, graph, facts);
}

/// Quoted as in CSV where a reader would otherwise misread it.
std::string tsv_cell(std::string_view text) {
  if (text.find_first_of("\t\n\r\"") == std::string_view::npos && text.find_first_of("#% ") != 0)
    return std::string(text);
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + "\"";
}

Json pruned_json(const logic::PruneCounts& pruned) {
  return {{"too_deep", pruned.too_deep},
          {"too_many_goals", pruned.too_long},
          {"truncated_states", pruned.truncated},
          {"dropped_successors", pruned.dropped}};
}

std::string pruned_text(const logic::PruneCounts& pruned) {
  std::string text;
  if (pruned.too_deep > 0) text += fmt::format("env.max_depth ended {} derivations.\n", counted(pruned.too_deep));
  if (pruned.too_long > 0) text += fmt::format("env.max_goals left out {} successors.\n", counted(pruned.too_long));
  if (pruned.truncated > 0)
    text += fmt::format("env.max_successors cut {} successors from {} states.\n", counted(pruned.dropped),
                        counted(pruned.truncated));
  return text;
}

Json rollouts_json(const Rollouts& rollouts) {
  return {{"proved", rollouts.proved},
          {"corrupted_proved", rollouts.corrupted_proved},
          {"near_proved", rollouts.near_proved}};
}

logic::PruneCounts pruned_of(const RankReport::Row& row) { return row.rollouts.value_or(Rollouts()).pruned; }

Json row_json(const RankReport::Row& row) {
  const auto [one, three, ten] = row.ranking.hits;
  Json json = {
      {"scorer", row.scorer}, {"mrr", row.ranking.mrr}, {"hits_at_1", one}, {"hits_at_3", three}, {"hits_at_10", ten}};
  if (!row.combination.empty()) json["combination"] = row.combination;
  if (!row.rollouts) return json;
  json.update(rollouts_json(*row.rollouts));
  json["limits"] = pruned_json(pruned_of(row));
  return json;
}

std::string as_share(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace

std::string describe_mined(const std::vector<logic::Rule>& rules, const logic::Graph& graph) {
  Json all = Json::array();
  for (const logic::Rule& rule : rules) {
    const logic::RuleCounts counts = rule.counts.value_or(logic::RuleCounts{});
    all.push_back({{"rule", graph.names.text(rule)},
                   {"predicted", counts.predicted},
                   {"support", counts.support},
                   {"confidence", counts.confidence()}});
  }
  return to_text({{"rules", std::move(all)}}) + "\n";
}

std::string describe(const ProvedQueries& proved, const QueryEngine& engine, bool json) {
  const logic::Graph& graph = engine.graph();
  if (json) {
    Json queries = Json::array();
    for (const auto& [atom, answers] : proved.queries) {
      Json all = Json::array();
      for (const auto& [proofs, score] : answers) {
        Json others = Json::array();
        for (const logic::Proof& proof : std::span(proofs).subspan(1)) others.push_back(proof_json(proof, graph));
        all.push_back({{"height", proofs[0].height()},
                       {"score", or_null(score)},
                       {"probability", engine.has_ranker() ? or_null(score) : Json()},
                       {"proof", proof_json(proofs[0], graph)},
                       {"other_proofs", std::move(others)}});
      }
      queries.push_back({{"query", graph.names.text(atom)},
                         {"proved", !answers.empty()},
                         {"proof", answers.empty() ? Json() : all[0]["proof"]},
                         {"answers", all}});
    }
    return to_text(
               {{"height", proved.height}, {"queries", std::move(queries)}, {"limits", pruned_json(proved.pruned)}}) +
           "\n";
  }
  std::string text;
  std::size_t successes = 0;
  for (const auto& [atom, answers] : proved.queries) {
    text += graph.names.text(atom);
    if (answers.empty()) {
      text += engine.has_proof_policy() || engine.has_ranker()
                  ? ": the beam found no proof\n"
                  : fmt::format(": no proof within height {}\n", proved.height);
      continue;
    }
    ++successes;
    const bool is_guess = engine.has_ranker() && !answers[0].proofs[0].premises.empty();
    text += atom.is_ground() ? (is_guess ? ": no fact, but paths lead to it\n" : ": proved\n")
                             : fmt::format(": {} answer{}\n", counted(answers.size()), answers.size() == 1 ? "" : "s");
    for (const ProvedAnswer& answer : answers) text += answer_text(answer, engine);
  }
  if (engine.has_ranker() && successes > 0 && proved.queries[0].atom.constants() > 0)
    text += "A probability assumes that the graph lacks an answer to the query.\n";
  return text +
         fmt::format("{} {} of {}.\n", engine.has_ranker() ? "Answered" : "Proved", counted(successes),
                     counted(proved.queries.size())) +
         pruned_text(proved.pruned);
}

std::string as_tsv(const ProvedQueries& missing, const QueryEngine& engine) {
  const logic::Graph& graph = engine.graph();
  std::string text =
      fmt::format("head\trelation\ttail\t{}\trule\tproof\n", engine.has_ranker() ? "probability" : "score");
  for (const auto& [atom, answers] : missing.queries) {
    std::vector<std::string> facts;
    add_facts_of(answers[0].proofs[0], graph, facts);
    text += fmt::format("{}\t{}\t{}\t{:.4g}\t{}\t{}\n", tsv_cell(graph.names.entities.name(atom.terms[0])),
                        tsv_cell(graph.names.relations.name(atom.relation)),
                        tsv_cell(graph.names.entities.name(atom.terms[1])), answers[0].score.value_or(0),
                        tsv_cell(rule_text(answers[0].proofs[0], graph).value_or("")), tsv_cell(joined(facts, ", ")));
  }
  return text;
}

std::string describe(const RankReport& report, const QueryEngine& engine, bool json) {
  const logic::Graph& graph = engine.graph();
  const std::string protocol =
      fmt::format("filtered, heads and tails, ties at their mean rank, against {}",
                  report.negatives == 0 ? fmt::format("all {} entities", counted(graph.names.entities.size()))
                                        : fmt::format("{} sampled negatives", counted(report.negatives)));
  if (json) {
    Json all = row_json(report.rows[0]);
    all.update({{"protocol", protocol},
                {"split", report.split},
                {"facts", report.facts},
                {"negatives", report.negatives == 0 ? Json() : Json(report.negatives)},
                {"height", report.height},
                {"baselines", Json::array()}});
    for (std::size_t i = 1; i < report.rows.size(); ++i) all["baselines"].push_back(row_json(report.rows[i]));
    return to_text(all) + "\n";
  }
  TextTable table{{"scored by", "MRR", "Hits@1", "Hits@3", "Hits@10"}};
  if (report.rows[0].rollouts) table[0].insert(table[0].end(), {"greedy proves", "corrupted", "near"});
  for (const RankReport::Row& row : report.rows) {
    std::vector<std::string>& cells = table.emplace_back(1, row.scorer);
    for (const double figure : {row.ranking.mrr, row.ranking.hits[0], row.ranking.hits[1], row.ranking.hits[2]})
      cells.push_back(fmt::format("{:.4f}", figure));
    if (row.rollouts)
      cells.insert(cells.end(), {as_share(row.rollouts->proved), as_share(row.rollouts->corrupted_proved),
                                 as_share(row.rollouts->near_proved)});
    cells.resize(table[0].size());
  }
  std::string chosen;
  for (const RankReport::Row& row : report.rows) {
    if (!row.combination.empty() && !graph.valid.empty())
      chosen += fmt::format("Chosen on the valid facts, for {}: {}.\n", row.scorer, row.combination);
  }
  return fmt::format("{} {} facts{}\nProtocol: {}\n{}{}{}", counted(report.facts), report.split,
                     engine.has_ranker() ? "" : fmt::format(", with candidates to height {}", report.height), protocol,
                     aligned(table), chosen, pruned_text(pruned_of(report.rows[0])));
}

std::string describe(const Rollouts& rollouts, std::size_t facts, bool json) {
  if (json) {
    Json all = rollouts_json(rollouts);
    all["limits"] = pruned_json(rollouts.pruned);
    return to_text(all);
  }
  return fmt::format(
      "One greedy rollout proves {} of the {} test facts, {} of corrupted ones, and {} of near ones.\n{}",
      as_share(rollouts.proved), counted(facts), as_share(rollouts.corrupted_proved), as_share(rollouts.near_proved),
      pruned_text(rollouts.pruned));
}

}  // namespace rollick
