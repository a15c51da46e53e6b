#include "cli/tune_command.h"

#include <fmt/format.h>

#include "cli/output.h"
#include "core/json.h"
#include "core/os/hardware.h"
#include "core/text.h"
#include "train/config_file.h"
#include "train/placement/tune.h"

namespace rollick {
namespace {

std::string as_batch(std::size_t batch) { return with_commas(static_cast<std::int64_t>(batch)); }

std::string timings_text(const Tuned& tuned) {
  const Timings& timings = tuned.timings;
  TextTable table{{"batch"}};
  for (const Timings::Curve& curve : timings.curves) table[0].push_back(curve.device);
  for (std::size_t point = 0; point < timings.points(); point += 2) {
    table.push_back({as_batch(std::size_t{1} << point)});
    for (const Timings::Curve& curve : timings.curves)
      table.back().push_back(point < curve.seconds.size() ? as_duration(curve.seconds[point]) : "-");
  }
  std::vector<std::string> winners;
  for (const Timings::Crossover& each : timings.crossovers())
    winners.push_back(fmt::format("{} from {}", each.device, as_batch(each.batch)));
  std::string text = fmt::format("{}{}{}\n{}  Fastest: {}\n", tuned.operation, tuned.subject.empty() ? "" : ": ",
                                 tuned.subject, aligned(table), joined(winners, ", "));
  if (tuned.batch > 0)
    text += fmt::format("  At this run's batch of {}: {}\n", as_batch(tuned.batch), timings.fastest(tuned.batch));
  return text + "\n";
}

Json timings_json(const Tuned& tuned) {
  Json json = {{"operation", tuned.operation}, {"subject", tuned.subject}};
  for (const Timings::Curve& curve : tuned.timings.curves) json["seconds"][curve.device] = curve.seconds;
  for (const Timings::Crossover& each : tuned.timings.crossovers())
    json["crossovers"].push_back({{"batch", each.batch}, {"device", each.device}});
  if (tuned.batch > 0) json.update({{"batch", tuned.batch}, {"device", tuned.timings.fastest(tuned.batch)}});
  return json;
}

}  // namespace

std::string tune_command(const std::vector<std::string>& words, const Path& config, bool json) {
  std::vector<std::string> names;
  std::vector<std::string> settings;
  for (const std::string& word : words) (word.find('=') == std::string::npos ? names : settings).push_back(word);
  if (!names.empty() && names.size() != 2)
    throw InputError("tune takes an algorithm and an env, as train does, or neither");
  names.resize(2);
  const std::vector<Tuned> all = tune(
      {names[0], names[1], config.empty() ? std::vector<Setting>() : read_config(config), parse_assignments(settings)},
      [json](const Tuned& tuned) {
        if (!json) print(timings_text(tuned));
      });
  if (!json) {
    std::string text =
        fmt::format("Measured on {}\nCached in {}\n", describe_hardware(), on_one_line(timings_folder().string()));
    if (!gpus().empty() && available_gpus().empty())
      text += fmt::format("To use the {}, build the cuda module: see docs/gpus.md\n", gpus()[0].name);
    return text;
  }
  Json result = {{"hardware", describe_hardware()}, {"cache", timings_folder().string()}, {"gpus", Json::array()}};
  for (const Gpu& gpu : gpus())
    result["gpus"].push_back({{"name", gpu.name}, {"utilization", or_null(utilization_of(gpu))}});
  for (const Tuned& tuned : all) result["operations"].push_back(timings_json(tuned));
  return to_text(result) + "\n";
}

}  // namespace rollick
