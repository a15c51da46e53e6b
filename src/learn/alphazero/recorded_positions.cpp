#include "learn/alphazero/recorded_positions.h"

#include <fmt/format.h>

#include "core/os/system.h"
#include "core/text.h"
#include "games/game_record.h"

namespace rollick {

void add_recorded_positions(const Path& file, const Rules& rules, const Ranks& ranks, std::size_t capacity,
                            Replay& replay) {
  std::vector<GameRecord> games = read_records(rules, file);
  const std::size_t left_out =
      std::erase_if(games, [](const GameRecord& game) { return game.returns.empty() || !game.forfeit.empty(); });
  if (games.empty())
    throw InputError(
        fmt::format("no game in {} has a result; give one that stops early a line such as '# returns: 1 -1' above it",
                    file.string()));
  if (left_out > 0)
    notice(fmt::format("{} of the games in {} have no result or were forfeited, and are left out", left_out,
                       file.string()));
  const Records records(rules);
  const Range own = ranks.share_of(games.size());
  for (const GameRecord& record : std::span(games).subspan(own.first, own.count)) {
    RecordedGame game(rules);
    std::string positions;
    for (const GameEvent& event : record.events) {
      const auto move = static_cast<int>(event.number);
      if (event.seat != chance_player && game.moves >= record.opening)
        records.append(positions, game.state, {move, {{move, 1}}, record.returns});
      game.add(rules, event);
    }
    replay.add(positions);
  }
  if (const std::int64_t all = replay.added() * static_cast<std::int64_t>(ranks.count());
      all > static_cast<std::int64_t>(capacity))
    notice(fmt::format("only the last {} of the {} positions in {} are learnt; raise alphazero.replay for more",
                       with_commas(static_cast<std::int64_t>(capacity)), with_commas(all), file.string()));
}

}  // namespace rollick
