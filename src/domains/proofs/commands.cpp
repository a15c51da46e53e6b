#include "domains/proofs/commands.h"

#include <fmt/format.h>

#include "commands/printing.h"
#include "core/os/system.h"
#include "core/text.h"
#include "domains/proofs/logic/prover.h"
#include "domains/proofs/logic/rule_files.h"
#include "domains/proofs/output.h"
#include "domains/proofs/query_engine.h"
#include "report/progress.h"
#include "train/config_file.h"

namespace rollick {

/// The arguments of mine, prove and rank. Each command returns what to print.
struct GraphCommand {
  std::string graph;
  std::vector<std::string> words;  ///< key=value, and for prove the queries too.
  std::string rules;
  std::string policy;
  std::string queries;
  std::string out;
  logic::MiningOptions mining;
  QueryOptions query_options;
  RankRequest ranking;
  std::size_t missing = 0;
  bool no_constants = false;
  bool json = false;

  std::string mine() const;
  std::string prove() const;
  std::string rank() const;
};

namespace {

/// A query may have a '=' in a name.
bool is_graph_option(const std::string& word) {
  const std::size_t separator = word.find_first_of("(,;| \t");
  return word.find('=') < separator && (separator == std::string::npos || word.starts_with("env."));
}

/// A query as a word that `prove` takes for neither a flag, an option nor a comment.
std::string query_word(const logic::Atom& atom, const logic::Vocabulary& names) {
  const std::string text = names.text(atom);
  return text.starts_with('-') || is_graph_option(text) ? " " + text : text;
}

QueryEngine open_query_engine(const GraphCommand& command, bool with_rules, bool takes_queries = false) {
  std::vector<std::string> words = command.words;
  if (takes_queries) std::erase_if(words, [](const std::string& word) { return !is_graph_option(word); });
  std::vector<Setting> given = parse_assignments(words);
  given.push_back({"env.graph", {command.graph}, false, {}});
  if (!command.rules.empty()) given.push_back({"env.rules", {command.rules}, false, {}});
  if (command.policy.empty()) return {given, nullptr, with_rules};
  const StoredPolicy policy = StoredPolicy::read_any(command.policy);
  return {given, &policy};
}

/// Shows the progress of work that has taken over a second.
class LateProgress {
 public:
  void show(const std::string& line) {
    if (watch_.seconds() > 1 && progress_.due())
      progress_.show(fmt::format("{}, in {}", line, as_duration(watch_.seconds())));
  }

  QueryOptions in(QueryOptions options, const char* work) {
    options.progress = [this, work](std::size_t done, std::size_t all) {
      show(fmt::format("{}% {}", 100 * done / all, work));
    };
    return options;
  }

 private:
  Stopwatch watch_;
  Progress progress_;
};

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
  const Stopwatch watch;
  const QueryEngine engine = open_query_engine(*this, false);
  LateProgress progress;
  logic::MiningOptions options = mining;
  if (options.seconds) *options.seconds -= watch.seconds();
  options.constants = !no_constants;
  options.progress = [&progress](const std::string& line) { progress.show(line); };
  const std::vector<logic::Rule> found = engine.mine(options, query_options.threads);
  std::string text = logic::counted_rules_text(found, engine.graph().names);
  if (!out.empty()) write_file_atomically(out, text);
  if (found.empty()) notice("no rule has enough support and confidence");
  if (json) return describe_mined(found, engine.graph());
  if (out.empty()) return text;
  return fmt::format("Wrote {} rules to {}\n", with_commas(std::ssize(found)), on_one_line(out)) +
         (found.empty() || engine.graph().test.empty() ? "" : next_words(same_graph(*this, "rank", out)));
}

std::string GraphCommand::prove() const {
  logic::Source asked{"the query", {}};
  for (const std::string& word : words) asked.text += is_graph_option(word) ? "" : word + "\n";
  if (std::ranges::count(std::array{!asked.text.empty(), !queries.empty(), missing > 0}, true) != 1)
    throw InputError("prove takes one of: queries such as 'aunt(ann, ?)' after the graph, --queries FILE, --missing N");
  if (!queries.empty()) asked = logic::read_source(queries);
  const QueryEngine engine = open_query_engine(*this, true, true);
  LateProgress progress;
  const QueryOptions options = progress.in(query_options, "searched");
  if (missing > 0) {
    const ProvedQueries found = engine.missing(missing, options);
    return json ? describe(found, engine, true) : as_tsv(found, engine);
  }
  const std::string text = describe(engine.prove(asked, options), engine, json);
  return json || engine.graph().test.empty() ? text : text + next_words(same_graph(*this, "rank", rules));
}

std::string GraphCommand::rank() const {
  const QueryEngine engine = open_query_engine(*this, true);
  LateProgress progress;
  const RankReport report = engine.rank(ranking, progress.in(query_options, "ranked"));
  std::string text = describe(report, engine, json);
  if (json) return text;
  std::vector<std::string> next = same_graph(*this, "prove", rules);
  const logic::Atom& fact = (report.split == "test" ? engine.graph().test : engine.graph().valid)[0];
  next.insert(next.begin() + 2, query_word(fact.with(1, logic::variable(0)), engine.graph().names));
  if (engine.graph().has_many_rules()) next.insert(next.end(), {"--top", "10"});
  return text + next_words(next);
}

std::string with_rollouts(const std::string& evaluation, const StoredPolicy& stored,
                          const std::vector<std::string>& words, const EvaluateOptions& options, bool json) {
  std::optional<NoticeFilter> silence(NoticeFilter::Show::none);
  std::vector<Setting> given = parse_assignments(words);
  std::erase_if(given, [](const Setting& setting) { return !setting.name.starts_with("env."); });
  const QueryEngine engine(given, &stored);
  const std::optional<Rollouts> rollouts = engine.test_rollouts(static_cast<std::uint64_t>(options.seed));
  silence.reset();
  if (engine.graph().test.empty()) {
    notice(fmt::format("the graph has no test facts, so these episodes are of its {} facts",
                       engine.graph().valid.empty() ? "training" : "valid"));
    return evaluation;
  }
  if (!rollouts && json) return evaluation;
  const std::string more = rollouts ? describe(*rollouts, engine.graph().test.size(), json)
                                    : "An episode is a query of a test fact, and its return is the reciprocal rank.\n";
  if (json) return merged_objects(trimmed(evaluation), more) + "\n";
  std::vector<std::string> next{"rank", engine.graph_name(), "--policy", options.run.string()};
  std::ranges::copy_if(words, std::back_inserter(next), [](const std::string& word) {
    return word.starts_with("env.") && !word.starts_with("env.graph");
  });
  return evaluation + more + next_words(next);
}

namespace {

GraphCommand& declare_graph(Command& command, std::string (GraphCommand::*work)() const) {
  auto& graph = command.keep<GraphCommand>();
  command.argument("GRAPH", graph.graph, "A folder with train.txt, a file of triples, or demo");
  if (work == &GraphCommand::prove) {
    command.remaining("QUERY", "Such as 'aunt(ann, ?)'; and env.* options as key=value");
  } else {
    command.remaining("key=value", "env.* options of the proof env");
  }
  command.count_flag("--threads", graph.query_options.threads, {0, 1024}, "Default: one for each core");
  command.action = [&, work] {
    graph.words = command.words;
    graph.json = command.json;
    print((graph.*work)());
  };
  if (work == &GraphCommand::mine) return graph;
  command.text_flag("--rules", "FILE", graph.rules, "Default: the policy's, or else the graph's rules.txt");
  command.text_flag("--policy", "RUN", graph.policy, "A ranker, or a proof policy of ppo");
  command.count_flag(
      "--height", graph.query_options.height, {0, logic::max_height},
      "Of a complete search, which also finds a policy's candidates. Default: 3, or 1 with over 200 rules");
  command.count_flag("--beam", graph.query_options.beam, {1, 1e4}, "Goal lists that a policy's beam keeps. Default: 4");
  return graph;
}

}  // namespace

void declare_graph_commands(CommandList& commands) {
  Command& mine = commands.add("mine", "Find rules in the training facts of a graph");
  GraphCommand& mined = declare_graph(mine, &GraphCommand::mine);
  logic::MiningOptions& mining = mined.mining;
  mine.text_flag("--out", "FILE", mined.out, "Default: standard output");
  mine.count_flag("--length", mining.length, {1, logic::max_mined_length},
                  "The most atoms in a path. Default: 3, or 5 in a sparse graph");
  mine.flag("--seconds", "S", "Take ever larger samples for up to this long. Default: one of a fixed size",
            [&mining](const std::string& text) {
              mining.seconds = parse_number(text).value_or(0);
              if (!(mining.seconds > 0))
                throw InputError(fmt::format("--seconds takes a number above 0, but got {}", in_quotes(text)));
            });
  mine.plain_flag("--no-constants", mined.no_constants, "Only paths, which name no entity");
  mine.count_flag("--min-support", mining.min_support, {1}, "The facts that a rule must predict. Default: 2");
  mine.flag("--min-confidence", "C", "Default: 0.001", [&mining](const std::string& text) {
    mining.min_confidence = parse_number(text).value_or(-1);
    if (mining.min_confidence < 0 || mining.min_confidence > 1)
      throw InputError(fmt::format("--min-confidence takes a number from 0 to 1, but got {}", in_quotes(text)));
  });

  Command& prove = commands.add("prove", "Answer queries, and print their proofs");
  GraphCommand& proved = declare_graph(prove, &GraphCommand::prove);
  prove.text_flag("--queries", "FILE", proved.queries, "One on each line");
  prove.count_flag("--top", proved.query_options.top, {1, 1e9},
                   "Only a query's facts and its likeliest other answers. Default: all, or 10 with a ranker");
  prove.count_flag("--missing", proved.missing, {1, 1e7}, "List the likeliest facts that the graph lacks, as TSV");

  Command& rank = commands.add("rank", "Measure how well held-out facts are predicted");
  RankRequest& ranking = declare_graph(rank, &GraphCommand::rank).ranking;
  rank.text_flag("--split", "NAME", ranking.split, "valid or test. Default: test");
  rank.count_flag("--negatives", ranking.negatives, {1, 1e9}, "Rank among so many sampled entities. Default: all");
  rank.count_flag("--seed", ranking.seed, {0}, "It draws negatives and corruptions. Default: 0");
}

}  // namespace rollick
