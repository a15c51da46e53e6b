#include "cli/deploy_output.h"

#include <fmt/format.h>

#include "cli/output.h"
#include "core/json.h"
#include "core/text.h"

namespace rollick {

std::string describe(const Exported& exported, bool json) {
  if (json) return exported.json() + "\n";
  std::string text;
  for (const auto& [path, bytes] : exported.files)
    text += fmt::format("Wrote {}: {}, in {}\n", path.string(), as_bytes(static_cast<double>(bytes)),
                        name_of(exported.precision));
  text += fmt::format("  the original is {}\n", as_bytes(static_cast<double>(exported.original_bytes)));
  text += exported.agreement
              ? fmt::format("  its actions agree with the original's in {:.2f}% of {} {} states\n",
                            100 * *exported.agreement, with_commas(static_cast<std::int64_t>(exported.states)),
                            exported.visited ? "visited" : "random")
              : "  its weights are the original's\n";
  if (exported.format == "rollick") return text + next_words({"eval", exported.files[0].path.string()});
  return text + "Next: run it with rollick.deploy.OnnxRunner, or see docs/onnx.md\n";
}

std::string describe(const Distilled& distilled, bool json) {
  Json sides = Json::object();
  TextTable table{{"", "parameters", "size", "latency", "p99", "score"}};
  for (const auto& [parameters, bytes, latency, evaluation] : distilled.sides) {
    const char* name = sides.empty() ? "teacher" : "student";
    sides[name] = {{"parameters", parameters},        {"bytes", bytes},
                   {"latency", latency.p50},          {"latency_p99", latency.p99},
                   {"episodes", evaluation.episodes}, {"mean_return", evaluation.mean_return}};
    table.push_back({name, with_commas(static_cast<std::int64_t>(parameters)), as_bytes(static_cast<double>(bytes)),
                     as_duration(latency.p50), as_duration(latency.p99), as_return(evaluation.mean_return)});
  }
  TrainResult run = distilled.run;
  run.findings_json = merged_objects(run.findings_json, to_text(sides));
  if (json || sides.empty()) return describe(run, json);
  return fmt::format("{}The median latency of one decision, and the mean return over {} episodes:\n{}",
                     describe(run, false), distilled.sides[0].evaluation.episodes, aligned(table));
}

}  // namespace rollick
