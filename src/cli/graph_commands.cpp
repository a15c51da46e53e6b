#include "cli/graph_commands.h"

#include <fmt/core.h>

#include "cli/graph_output.h"
#include "cli/output.h"
#include "core/system.h"
#include "core/text.h"
#include "logic/rule_files.h"
#include "report/progress.h"
#include "run/config_file.h"

namespace rollick {
namespace {

bool is_graph_option(const std::string& word) { return word.find('=') < word.find_first_of("(,\t"); }

Reasoner open_reasoner(const GraphCommand& command, bool with_rules, bool takes_queries = false) {
  std::vector<std::string> words = command.words;
  if (takes_queries) std::erase_if(words, [](const std::string& word) { return !is_graph_option(word); });
  std::vector<Setting> given = parse_assignments(words);
  given.push_back({"env.graph", {command.graph}, false, {}});
  if (!command.rules.empty()) given.push_back({"env.rules", {command.rules}, false, {}});
  if (command.policy.empty()) return {given, nullptr, with_rules};
  const StoredPolicy policy = StoredPolicy::read(command.policy);
  return {given, &policy};
}

/// The words that name the same graph and rules to another command.
std::vector<std::string> same_graph(const GraphCommand& command, const char* name, const std::string& rules) {
  std::vector<std::string> words{name, command.graph};
  std::copy_if(command.words.begin(), command.words.end(), std::back_inserter(words), is_graph_option);
  if (!rules.empty()) words.insert(words.end(), {"--rules", rules});
  if (!command.policy.empty()) words.insert(words.end(), {"--policy", command.policy});
  return words;
}

}  // namespace

std::string GraphCommand::mine() const {
  if (!out.empty()) check_free_for_rules(out);
  const Reasoner reasoner = open_reasoner(*this, false);
  const std::vector<logic::Rule> found = reasoner.mine(mining, reasoning.threads);
  std::string text = logic::counted_rules_text(found, reasoner.graph().names);
  if (!out.empty()) write_file_atomically(out, text);
  if (found.empty()) notice("no rule has enough support and confidence");
  if (json) return describe_mined(found, reasoner.graph());
  if (out.empty()) return text;
  return fmt::format("Wrote {} rules to {}\n", with_commas(std::ssize(found)), out) +
         (found.empty() || reasoner.graph().test.empty() ? "" : next_words(same_graph(*this, "rank", out)));
}

std::string GraphCommand::prove() const {
  logic::Source asked{"the query", {}};
  for (const std::string& word : words) asked.text += is_graph_option(word) ? "" : word + "\n";
  if (asked.text.empty() == queries.empty())
    throw InputError("prove takes either --queries FILE, or queries such as 'aunt(ann, ?)' after the graph");
  if (!queries.empty()) asked = logic::read_source(queries);
  const Reasoner reasoner = open_reasoner(*this, true, true);
  const std::string text = describe(reasoner.prove(asked, reasoning), reasoner, json);
  return json || reasoner.graph().test.empty() ? text : text + next_words(same_graph(*this, "rank", rules));
}

std::string GraphCommand::rank() const {
  const Reasoner reasoner = open_reasoner(*this, true);
  Progress progress;
  const Stopwatch watch;
  RankRequest request = ranking;
  request.progress = [&](std::size_t done, std::size_t all) {
    if (watch.seconds() > 1 && progress.due())
      progress.show(fmt::format("{}% ranked, in {}", 100 * done / all, as_duration(watch.seconds())));
  };
  const RankReport report = reasoner.rank(request, reasoning);
  std::string text = describe(report, reasoner.graph(), json);
  if (json) return text;
  std::vector<std::string> next = same_graph(*this, "prove", rules);
  const logic::Atom& fact = (report.split == "test" ? reasoner.graph().test : reasoner.graph().valid)[0];
  next.insert(next.begin() + 2, reasoner.graph().names.text(fact.with(1, logic::variable(0))));
  return text + next_words(next);
}

std::string with_rollouts(const std::string& evaluation, const StoredPolicy& stored,
                          const std::vector<std::string>& words, const EvaluateOptions& options, bool json) {
  std::optional<NoticeFilter> told_already(NoticeFilter::Show::none);
  std::vector<Setting> given = parse_assignments(words);
  std::erase_if(given, [](const Setting& setting) { return !setting.name.starts_with("env."); });
  const Reasoner reasoner(given, &stored);
  const std::optional<Rollouts> rollouts = reasoner.test_rollouts(static_cast<std::uint64_t>(options.seed));
  told_already.reset();
  if (!rollouts) {
    notice(fmt::format("the graph has no test facts, so these episodes are of its {} facts",
                       reasoner.graph().valid.empty() ? "training" : "valid"));
    return evaluation;
  }
  const std::string more = describe(*rollouts, reasoner.graph().test.size(), json);
  if (json) return merged_objects(trimmed(evaluation), more) + "\n";
  std::vector<std::string> next{"rank", reasoner.graph_name(), "--policy", options.run.string()};
  std::ranges::copy_if(words, std::back_inserter(next), [](const std::string& word) {
    return word.starts_with("env.") && !word.starts_with("env.graph");
  });
  return evaluation + more + next_words(next);
}

}  // namespace rollick
