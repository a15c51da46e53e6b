#include "domains/rocket_league/env/replay.h"

#include <fmt/format.h>

#include <utility>

namespace rollick::rocket_league {

ReplayPage::ReplayPage(Path path, double step_seconds) : path_(std::move(path)), step_seconds_(step_seconds) {
  if (path_.extension() != ".html")
    throw InputError("rocket-league is shown as a web page: use --record with a file that ends in .html");
  std::error_code error;
  std::filesystem::create_directories(path_.parent_path(), error);
  if (!std::filesystem::is_directory(std::filesystem::absolute(path_).parent_path(), error) ||
      std::filesystem::is_directory(path_, error))
    throw InputError(fmt::format("cannot write the replay to {}", path_.string()));
}

void ReplayPage::add(const State& state, bool begins_episode) {
  if (begins_episode) episodes_ += episodes_.empty() ? "[" : "],\n[";
  const auto place = [](const Vector& at) { return fmt::format("{:.0f},{:.0f},{:.0f}", at.x, at.y, at.z); };
  episodes_ += fmt::format("[{},[{}]", state.scorer, place(state.ball.position));
  for (const Car& car : state.cars) {
    episodes_ += fmt::format(",[{},{:.2f},{:.0f},{},{:d}]", place(car.position),
                             std::atan2(car.forward.y, car.forward.x), car.boost, car.team, car.respawn_seconds > 0);
  }
  episodes_ += "],";
}

void ReplayPage::finish() {
  constexpr std::string_view gap = "/* recording */";
  std::string page(embedded_replay().at("replay.html"));
  write_file_atomically(path_, page.replace(page.find(gap), gap.size(),
                                            fmt::format("stepSeconds: {}, episodes: [{}]]", step_seconds_, episodes_)));
}

}  // namespace rollick::rocket_league
