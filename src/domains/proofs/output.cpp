#include "domains/proofs/output.h"

#include <fmt/format.h>

#include "core/json.h"
#include "core/text.h"

namespace rollick {
namespace {

std::string counted(std::size_t count) { return with_commas(static_cast<std::int64_t>(count)); }

Json proof_json(const logic::Proof& proof, const logic::Graph& graph) {
  Json premises = Json::array();
  for (const logic::Proof& premise : proof.premises) premises.push_back(proof_json(premise, graph));
  return {{"relation", graph.names.relations.name(proof.atom.relation)},
          {"head", graph.names.entities.name(proof.atom.terms[0])},
          {"tail", graph.names.entities.name(proof.atom.terms[1])},
          {"rule", proof.rule ? Json(graph.names.text(graph.rules[*proof.rule])) : Json()},
          {"premises", std::move(premises)}};
}

std::string proof_tree(const logic::Proof& proof, const logic::Graph& graph, std::size_t indent) {
  std::string text = fmt::format("{:{}}{}  {}\n", "", indent, graph.names.text(proof.atom),
                                 proof.rule ? "by " + graph.names.text(graph.rules[*proof.rule]) : "is a fact");
  for (const logic::Proof& premise : proof.premises) text += proof_tree(premise, graph, indent + 2);
  return text;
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

logic::PruneCounts pruned_of(const RankReport::Row& row) {
  logic::PruneCounts pruned = row.ranking.pruned;
  if (row.rollouts) pruned += row.rollouts->pruned;
  return pruned;
}

Json row_json(const RankReport::Row& row) {
  const auto [one, three, ten] = row.ranking.hits;
  Json json = {
      {"scorer", row.scorer}, {"mrr", row.ranking.mrr}, {"hits_at_1", one}, {"hits_at_3", three}, {"hits_at_10", ten}};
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
      for (const auto& [proof, score] : answers)
        all.push_back({{"height", proof.height()}, {"score", or_null(score)}, {"proof", proof_json(proof, graph)}});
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
      text += engine.has_policy() ? ": the beam found no proof\n"
                                  : fmt::format(": no proof within height {}\n", proved.height);
      continue;
    }
    ++successes;
    text += atom.is_ground() ? ": proved\n"
                             : fmt::format(": {} answer{}\n", counted(answers.size()), answers.size() == 1 ? "" : "s");
    for (const auto& [proof, score] : answers) {
      std::string tree = proof_tree(proof, graph, 2);
      if (score) tree.insert(tree.find('\n'), fmt::format("  (score {:.3g})", *score));
      text += tree;
    }
  }
  return text + fmt::format("Proved {} of {}.\n", counted(successes), counted(proved.queries.size())) +
         pruned_text(proved.pruned);
}

std::string describe(const RankReport& report, const logic::Graph& graph, bool json) {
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
  return fmt::format("{} {} facts, with candidates to height {}\nProtocol: {}\n{}{}", counted(report.facts),
                     report.split, report.height, protocol, aligned(table), pruned_text(pruned_of(report.rows[0])));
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
