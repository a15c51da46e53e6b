#include "report/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "core/os/system.h"
#include "core/text.h"
#include "report/curves.h"
#include "report/run_profile.h"

namespace rollick {
namespace {

/// More digits would add bytes and no pixels.
Json shortened(double value) {
  return std::isfinite(value) ? Json(parse_number(fmt::format("{:.6g}", value)).value_or(0)) : Json();
}

Json read_profile(const Path& path) {
  if (!std::filesystem::exists(path)) return {};
  try {
    Json profile = parse_json(read_file(path, 1'000'000));
    const std::int64_t version = profile.at("version");
    if (version > profile_format.version) throw NewerFormat(path.string(), profile_format, version);
    for (const char* key : {"seconds", "threads", "gflops", "peak_gflops", "peak_memory_bytes"})
      profile.at(key).get<double>();
    return profile;
  } catch (const Json::exception&) {
    notice(fmt::format("{} is damaged, so the report leaves it out", path.string()));
    return {};
  }
}

Json to_json(const ReportedRun& run, std::size_t max_points) {
  const Curves curves = read_curves(run.metrics, max_points);
  if (curves.damaged_rows > 0)
    notice(fmt::format("{}: left out {} damaged line(s)", run.metrics.string(), curves.damaged_rows));
  Json json = {{"name", run.name},
               {"steps", curves.steps},
               {"seconds", curves.seconds},
               {"profile", read_profile(run.profile)},
               {"grid", parse_json(run.grid)},
               {"options", Json::object()},
               {"curves", Json::object()}};
  for (const Setting& setting : run.options) {
    json["options"][setting.name] = setting.is_list ? "[" + joined(setting.items, ", ") + "]" : setting.items[0];
  }
  for (const auto& [name, curve] : curves.by_name) {
    Json& points = json["curves"][name];
    for (const auto& [step, seconds, value] : curve.points())
      points.push_back({std::llround(step), shortened(seconds), shortened(value)});
  }
  return json;
}

}  // namespace

std::string html_report(const std::vector<ReportedRun>& runs, const std::vector<ReportTable>& tables) {
  const std::size_t max_points = std::clamp<std::size_t>(3000 / runs.size(), 40, 500);
  Json all = Json::array();
  for (const ReportedRun& run : runs) all.push_back(to_json(run, max_points));
  Json shown = Json::array();
  for (const auto& [title, note, rows] : tables) {
    constexpr std::ptrdiff_t most_rows = 301;
    shown.push_back({{"title", title},
                     {"note", note},
                     {"rows", std::vector(rows.begin(), rows.begin() + std::min(std::ssize(rows), most_rows))}});
  }
  return filled_page("page.html", {}, to_text({{"version", ROLLICK_VERSION}, {"runs", all}, {"tables", shown}}));
}

std::string filled_page(std::string_view name, EmbeddedFiles files, std::string_view json) {
  std::string data;  // With no '<' in it, nothing in the data can end its element.
  for (const char letter : json) letter == '<' ? data += "\\u003c" : data += letter;
  files.insert(embedded_page().begin(), embedded_page().end());
  files["data"] = data;
  std::string page;
  std::string_view rest = files.at(name);
  for (std::size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const std::string_view part = rest.substr(open + 2, rest.find("}}") - open - 2);
    page.append(rest.substr(0, open)).append(files.at(part));
    rest.remove_prefix(open + part.size() + 4);
  }
  return page.append(rest);
}

}  // namespace rollick
