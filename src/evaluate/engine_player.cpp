#include "evaluate/engine_player.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/os/child_process.h"
#include "core/os/system.h"
#include "core/text.h"
#include "core/work_limit.h"
#include "games/notation.h"

namespace rollick {
namespace {

/// What an engine did wrong, as the rest of a sentence about it.
struct EngineFault : Error {
  using Error::Error;
};

class EnginePlayer final : public OutsidePlayer {
 public:
  EnginePlayer(Rules rules, std::string command, double timeout)
      : rules_(std::move(rules)),
        command_(std::move(command)),
        timeout_(timeout),
        process_(std::make_unique<ChildProcess>(command_)) {}
  EnginePlayer(const EnginePlayer&) = delete;
  EnginePlayer& operator=(const EnginePlayer&) = delete;

  ~EnginePlayer() override {
    if (!process_ || !process_->write("quit\n")) return;
    for (const Stopwatch watch; watch.seconds() < 1 && process_->read(0.1);) {
    }
  }

  int choose(Turn& turn) override {
    constexpr int most_silent_starts = 3;
    if (silent_starts_ < most_silent_starts) {
      try {
        if (!process_) process_ = std::make_unique<ChildProcess>(command_);
        return ask_for_move(turn);
      } catch (const EngineFault& fault) {
        fault_ = fault.what();
        silent_starts_ = has_answered_ ? 0 : silent_starts_ + 1;
        process_.reset();
        unread_.clear();
        told_.reset();
        has_answered_ = false;
      }
    }
    turn.forfeit = fault_;
    return 0;
  }

 private:
  int ask_for_move(const Turn& turn) {
    const std::span<const GameEvent> history = turn.history;
    std::size_t known = told_ ? told_->size() : 0;
    if (!told_ || known > history.size() || !std::ranges::equal(*told_, history.first(known))) {
      ask("clear_board");
      known = 0;
    }
    for (const GameEvent& event : history.subspan(known))
      ask(event.seat == chance_player ? fmt::format("chance {}", event.number)
                                      : fmt::format("play {} {}", colour(event.seat), event_name(rules_, event)));
    const int seat = rules_.player(turn.state->data());
    const std::string name = ask("genmove " + colour(seat));
    if (name == "resign") throw EngineFault("resigned");
    int move = 0;
    try {
      move = read_move(rules_, turn.state->data(), name);
    } catch (const InputError&) {
      throw EngineFault(fmt::format("played the illegal move {}", in_quotes(name)));
    }
    told_.emplace(history.begin(), history.end()).push_back({seat, move});
    return move;
  }

  std::string colour(int seat) const {
    return rules_.players() == 2 ? (seat == 0 ? "b" : "w") : std::to_string(seat + 1);
  }

  /// The first line of the answer, less its "=".
  std::string ask(const std::string& command) {
    const Stopwatch watch;
    if (!process_->write(command + "\n")) throw EngineFault(fmt::format("had ended before {}", in_quotes(command)));
    std::string first;
    while (first.empty()) first = read_line(command, watch);
    if (first[0] != '=' && first[0] != '?')
      throw EngineFault(
          fmt::format("answered {} with {}, which starts with neither = nor ?", in_quotes(command), in_quotes(first)));
    while (!read_line(command, watch).empty()) {
    }
    has_answered_ = true;
    if (first[0] == '?') throw EngineFault(fmt::format("refused {} with {}", in_quotes(command), in_quotes(first)));
    return std::string(trimmed(std::string_view(first).substr(1)));
  }

  std::string read_line(const std::string& command, const Stopwatch& watch) {
    constexpr std::size_t longest_line = 1'000'000;
    while (unread_.find('\n') == std::string::npos) {
      stop_if_asked();
      const double left = timeout_ - watch.seconds();
      if (left <= 0)
        throw EngineFault(
            fmt::format("did not answer {} within {:g} s (engine.timeout)", in_quotes(command), timeout_));
      if (unread_.size() > longest_line)
        throw EngineFault(fmt::format("answered {} with an endless line", in_quotes(command)));
      const std::optional<std::string> more = process_->read(std::min(left, 0.1));
      if (!more) throw EngineFault(fmt::format("ended without answering {}", in_quotes(command)));
      unread_ += *more;
    }
    const std::size_t end = unread_.find('\n');
    std::string line(trimmed(std::string_view(unread_).substr(0, end)));
    unread_.erase(0, end + 1);
    return line;
  }

  Rules rules_;
  std::string command_;
  double timeout_;
  std::unique_ptr<ChildProcess> process_;
  std::string unread_;
  std::optional<std::vector<GameEvent>> told_;  ///< The game as the engine has it.
  std::string fault_;
  bool has_answered_ = false;
  int silent_starts_ = 0;  ///< In a row. An engine that never answers is not waited for in every game.
};

}  // namespace

Strategy engine_strategy(const Rules& rules, const std::string& command, double timeout) {
  if (trimmed(command).empty()) throw InputError("expected a command after engine:, as in 'engine:./mine --fast'");
  return {.kind = Strategy::Kind::outside,
          .make_outside = [rules, command, timeout] { return std::make_unique<EnginePlayer>(rules, command, timeout); },
          .needs_history = true};
}

}  // namespace rollick
