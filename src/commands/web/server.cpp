#include "commands/web/server.h"

#include <fmt/format.h>

#include <mutex>
#include <utility>

#include "commands/games.h"
#include "commands/web/boards.h"
#include "commands/web/http_host.h"
#include "core/json.h"
#include "core/modules.h"
#include "core/os/signals.h"
#include "core/text.h"
#include "report/html.h"

namespace rollick {
namespace {

HttpReply refusal(int status, std::string_view why) { return {status, "application/json", to_text({{"error", why}})}; }

/// Another site's page can reach this port through the person's browser, by its own name or with a plain form. The port
/// is not compared, since a tunnel may change it.
bool is_from_own_page(const HttpRequest& request) {
  const std::string name = request.host.substr(0, request.host.rfind(':'));
  return (name == "127.0.0.1" || name == "localhost") &&
         (request.origin.empty() || request.origin == "http://" + request.host) &&
         (request.method != "POST" || request.content_type.starts_with("application/json"));
}

class WebGame {
 public:
  WebGame(PlaySession& session, std::vector<GameRecord> records)
      : session_(session), rules_(session.rules()), board_(web_board_for(rules_)), records_(std::move(records)) {}

  HttpReply answer(const HttpRequest& request) {
    if (!is_from_own_page(request)) return refusal(403, "only the game's own page may ask");
    const std::lock_guard lock(mutex_);
    try {
      if (request.method == "POST")
        return {200, "application/json", to_text(act(request.path.substr(1), parse_json(request.body)))};
      if (request.path != "/") return refusal(404, "there is no such page");
      EmbeddedFiles files = embedded_play_page();
      files["board.js"] = board_.script;
      return {200, "text/html; charset=utf-8",
              filled_page("play.html", files, to_text({{"name", rules_.name()}, {"seats", rules_.players()}}))};
    } catch (const InputError& error) {
      return refusal(400, error.what());
    } catch (const Json::exception& error) {
      return refusal(400, error.what());
    } catch (const std::exception& error) {
      return refusal(500, error.what());
    }
  }

 private:
  Json act(const std::string& action, const Json& given) {
    if (action == "hint") return hint();
    if (action == "review") return review();
    if (action == "play") {
      session_.play(given.at("move").get<std::string>());
    } else if (action == "advance") {
      session_.advance();
    } else if (action == "undo") {
      session_.undo();
    } else if (action == "go") {
      session_.go_to(given.at("moves"));
    } else if (action == "new") {
      session_.restart(given.at("seat"));
    } else if (action == "open") {
      records_ = parse_records(rules_, given.at("text").get<std::string>(), given.at("name"));
      choose(0);
    } else if (action == "choose") {
      choose(given.at("game"));
    } else if (action != "show") {
      throw InputError(fmt::format("unknown action {}", in_quotes(action)));
    }
    return position();
  }

  void choose(std::size_t game) {
    if (game >= records_.size()) throw InputError("there is no such game");
    session_.open(records_[game]);
    session_.go_to(0);
  }

  Json position() const {
    const RecordedGame& shown = session_.shown();
    Json moves = Json::array();
    for (const GameEvent& event : session_.record().events) {
      if (event.seat != chance_player) moves.push_back({{"seat", event.seat}, {"name", event_name(rules_, event)}});
    }
    return {{"board", board_text(rules_, shown.state)},
            {"view", board_.view != nullptr ? parse_json(board_.view(rules_, shown.state.data())) : Json()},
            {"seat", session_.seat()},
            {"mover", shown.player(rules_)},
            {"legal", move_names(rules_, sorted_moves(rules_, shown.state.data()))},
            {"players", session_.record().players},
            {"moves", moves},
            {"shown", shown.moves},
            {"can_advance", session_.can_advance()},
            {"verdict", session_.is_over() ? session_.verdict() : ""},
            {"record", record_text(rules_, session_.record())},
            {"games", records_.size()}};
  }

  Json hint() {
    const Decision decision = session_.hint();
    Json choices = Json::array();
    for (const Decision::Choice& choice : ranked_choices(decision))
      choices.push_back(
          {{"move", rules_.game().move_name(choice.move)}, {"value", or_null(choice.value)}, {"share", choice.share}});
    return {{"choices", choices}, {"variation", move_names(rules_, decision.variation)}};
  }

  Json review() {
    Json moves = Json::array();
    for (const ReviewedMove& move : session_.review())
      moves.push_back({{"best", rules_.game().move_name(move.best)},
                       {"value", move.value},
                       {"loss", move.loss},
                       {"mistake", move.is_mistake}});
    return moves;
  }

  PlaySession& session_;
  const Rules& rules_;
  CommandExtensions::WebBoard board_;
  std::vector<GameRecord> records_;
  std::mutex mutex_;
};

}  // namespace

void play_on_the_web(PlaySession& session, std::vector<GameRecord> records, int port,
                     const std::function<void(const std::string&)>& announce) {
  if (!records.empty()) session.go_to(0);
  WebGame game(session, std::move(records));
  const Library library(Module{"http", "http"}.path());
  library.keep_loaded();
  auto* serve = library.find<void(HttpHost&)>("rollick_module");
  if (serve == nullptr) throw Error("rollick's http module is damaged; build or install rollick again");
  const StopSignals signals;
  std::exception_ptr failure;
  HttpHost host{port,
                {},
                [&game](const HttpRequest& request) { return game.answer(request); },
                [&failure] { return failure || StopSignals::received() != 0; }};
  host.on_listening = [&] {
    try {
      announce(fmt::format("http://127.0.0.1:{}/", host.port));
    } catch (const Error&) {
      failure = std::current_exception();
    }
  };
  serve(host);
  if (failure) std::rethrow_exception(failure);
  if (host.port < 0)
    throw InputError(fmt::format("cannot listen on port {}; choose another --port, or leave it out", port));
}

}  // namespace rollick
