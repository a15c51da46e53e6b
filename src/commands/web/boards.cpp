#include "commands/web/boards.h"

#include "core/json.h"
#include "games/azul.h"

namespace rollick {
namespace {

/// Tiles are the letters of their colours. An empty place on a wall is a small letter.
std::string azul_view(const Rules& rules, const void* erased) {
  const auto& state = *static_cast<const Azul::State*>(erased);
  Json sources = Json::array();
  for (std::size_t source = 0; source < 2 * rules.players() + 2; ++source)
    sources.push_back((source == 0 && state.marker_in_centre ? "*" : "") + Azul::letters_of(state.sources[source]));
  Json boards = Json::array();
  for (std::size_t seat = 0; seat < rules.players(); ++seat) {
    const Azul::Board& board = state.boards[seat];
    Json& drawn = boards.emplace_back(Json{{"score", board.score}, {"floor", Azul::floor_letters(state, seat)}});
    for (std::size_t row = 0; row < 5; ++row) {
      drawn["lines"].push_back(Azul::line_letters(board, row));
      drawn["wall"].push_back(Azul::wall_letters(board, row));
    }
  }
  return to_text({{"sources", sources}, {"boards", boards}});
}

}  // namespace

CommandExtensions::WebBoard web_board_for(const Rules& rules) {
  const auto& registered = command_extensions().web_boards;
  if (const auto found = registered.find(rules.name()); found != registered.end()) return found->second;
  if (rules.name() == "azul") return {embedded_play_page().at("azul.js"), azul_view};
  const bool has_own = rules.name() == "tic-tac-toe" || rules.name() == "connect-four";
  return {embedded_play_page().at(has_own ? rules.name() + ".js" : "plain.js")};
}

}  // namespace rollick
