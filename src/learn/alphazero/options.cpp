#include "learn/alphazero/options.h"

namespace rollick {

void AlphaZeroOptions::declare(Options& options) {
  options.add("alphazero.games", games, {1, 1e7}, "Games that are played side by side.");
  options.add("alphazero.horizon", horizon, {1, 1e6}, "Moves of each game in one iteration.");
  options.add("alphazero.opening", opening, {0, 1e4}, "Each game starts after up to this many random moves.");
  options.add("alphazero.sampled_moves", sampled_moves, {0, 1e6},
              "The first moves of a game that are drawn from the search's policy, in place of its best.");
  options.add("alphazero.random_moves", random_moves, {0, 1}, "The chance that a move is random instead.");
  ReplayOptions::declare(options, "alphazero");
  options.add("alphazero.lambda", lambda, {0, 1},
              "A value's target is its game's result at 1, and its own search's value at 0.");
  options.add("alphazero.symmetries", symmetries, "Learn from a random symmetric image of each position.");
  options.add("alphazero.afterstates", search.afterstates,
              "If the game has an observer: learn the values of positions before chance moves, and search with them.");
  options.add("alphazero.score_share", score_share, {0, 1},
              "If the game has a score: the share of self-play's returns that is the score instead.");
  options.add("alphazero.playing_search", playing_search,
              "How the trained policy's search differs from self-play's: search.* options, each as key=value, such as "
              "rule=puct.");
  search.declare(options);
  network.declare(options);
}

SearchOptions AlphaZeroOptions::search_for_playing() const {
  SearchOptions changed = search;
  Options options;
  changed.declare(options);
  for (const std::string& text : playing_search) {
    Setting setting = parse_assignment(text.starts_with("search.") ? text : "search." + text);
    setting.where = "alphazero.playing_search";
    options.set(setting, Origin::user);
  }
  return changed;
}

}  // namespace rollick
