#include "envs/teams.h"

#include <algorithm>
#include <cmath>

namespace rollick {

bool track_game(const EnvBuffers& step, Range rows, std::span<PlayerResult> parts) {
  bool any_ended = false;
  bool any_playing = false;
  for (std::size_t row = rows.first; row < rows.end(); ++row) {
    PlayerResult& part = parts[row - rows.first];
    part.result += step.rewards[row];
    part.playing = !step.ended(row) && (part.playing != 0 || step.acted[row] != 0) ? 1 : 0;
    if (step.ended(row) && step.results.columns() > 0) part.result = step.results[row][0];
    any_ended = any_ended || step.ended(row);
    any_playing = any_playing || part.playing != 0;
  }
  return any_ended && !any_playing;
}

double score_of(std::span<const PlayerResult> parts, std::size_t teams, std::size_t team) {
  const auto total = [&](std::size_t which) {
    double sum = 0;
    for (const PlayerResult& part : parts.subspan(which * parts.size() / teams, parts.size() / teams))
      sum += part.result;
    return sum;
  };
  double best_other = -INFINITY;
  for (std::size_t other = 0; other < teams; ++other) {
    if (other != team) best_other = std::max(best_other, total(other));
  }
  return total(team) > best_other ? 1 : (total(team) == best_other ? 0.5 : 0);
}

}  // namespace rollick
