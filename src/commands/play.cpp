#include "commands/play.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/games.h"
#include "core/text.h"

namespace rollick {
namespace {

constexpr std::string_view play_help = R"(Type a move, or one of these:
  ?          list the legal moves
  hint       show the best moves, with their values for you from -1 to 1
  undo       take back your last turn
  save FILE  write the game so far, for 'analyze --record' or 'play --open'
  quit       leave
)";

class TerminalGame {
 public:
  TerminalGame(PlaySession& session, const Terminal& terminal)
      : session_(session), rules_(session.rules()), terminal_(terminal) {}

  void run(bool is_interactive) {
    do {
      while (session_.can_advance()) advance();
      terminal_.write("\n" + board_text(rules_, session_.shown().state));
      if (session_.is_over()) say(session_.verdict());
      if (session_.is_over() && !is_interactive) return;
    } while (ask());
    terminal_.write(session_.is_over() ? "\n" : "\nYou left before the end.\n");
  }

 private:
  void say(const std::string& text) const { terminal_.write(for_terminal(wrapped(text, 100)) + "\n"); }
  std::string words_for(const std::vector<int>& moves) const { return joined(move_names(rules_, moves), " "); }
  std::vector<int> legal() const { return sorted_moves(rules_, session_.shown().state.data()); }

  void advance() {
    const int mover = session_.shown().player(rules_);
    const std::vector<int> moves = session_.advance();
    if (moves.empty()) return;
    say(mover == session_.seat() ? "You must play " + words_for(moves)
                                 : fmt::format("Player {} plays {}", mover + 1, words_for(moves)));
  }

  /// Until the position changes, and returns true, or the person leaves.
  bool ask() {
    while (true) {
      terminal_.write(session_.is_over()
                          ? "save FILE, undo or quit: "
                          : fmt::format("Your move, as player {} ({}, or help): ", session_.seat() + 1,
                                        legal().size() <= 12 ? on_one_line(words_for(legal())) : "? for a list"));
      const std::optional<std::string> line = terminal_.read_line();
      if (!line) return false;
      const std::string text(trimmed(*line));
      const bool is_move =
          std::ranges::count(move_names(rules_, legal()), text) > 0;  // A move may have a command's name.
      if (!is_move && (text == "quit" || text == "q")) return false;
      try {
        if (!is_move && answer(text)) continue;
        !is_move&& text == "undo" ? session_.undo() : session_.play(text);
        return true;
      } catch (const InputError& error) {
        say(error.what());
      }
    }
  }

  /// Whether the text is a command that leaves the position as it is.
  bool answer(const std::string& text) {
    if (text == "help") {
      terminal_.write(std::string(play_help));
      if (rules_.turn_ends != nullptr) say("A line may hold the whole turn, with spaces between its moves.");
    } else if (text == "?") {
      say(words_for(legal()));
    } else if (text == "hint") {
      show_hint();
    } else if (text == "save" || text.starts_with("save ")) {
      save(trimmed(std::string_view(text).substr(4)));
    } else {
      return text.empty();
    }
    return true;
  }

  void show_hint() {
    const Decision decision = session_.hint();
    TextTable table{{"move", "value", "policy"}};
    for (const Decision::Choice& choice : ranked_choices(decision)) {
      if (table.size() > 5) break;
      table.push_back({rules_.game().move_name(choice.move), choice.value ? fmt::format("{:+.2f}", *choice.value) : "-",
                       fmt::format("{:.0f}%", 100 * choice.share)});
    }
    terminal_.write(aligned(table));
    say("Best line: " + words_for(decision.variation));
  }

  void save(std::string_view name) {
    if (name.size() > 2 && (name[0] == '"' || name[0] == '\'') && name.back() == name[0])
      name = name.substr(1, name.size() - 2);
    if (name.empty()) throw InputError("save takes the name of a file, as in: save game.txt");
    const Path path(name);
    std::error_code ignored;
    if (path != saved_ && std::filesystem::exists(path, ignored))
      throw InputError(fmt::format("{} exists already; choose another name", path.string()));
    try {
      write_chosen_file(path, record_text(rules_, session_.record()));
    } catch (const Error& error) {
      return say(error.what());  // A full disk must not cost the game.
    }
    saved_ = path;
    say("Saved the game in " + path.string());
  }

  PlaySession& session_;
  const Rules& rules_;
  const Terminal& terminal_;
  Path saved_;
};

}  // namespace

void play_in_terminal(PlaySession& session, const Terminal& terminal, bool is_interactive) {
  TerminalGame(session, terminal).run(is_interactive);
}

}  // namespace rollick
