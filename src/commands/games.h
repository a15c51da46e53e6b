#pragma once

// What the game commands and the Python package share. Every function throws InputError for bad input.

#include <memory>
#include <string>
#include <vector>

#include "envs/env_source.h"
#include "evaluate/match.h"
#include "games/notation.h"

namespace rollick {

inline constexpr std::size_t default_simulations = 200;

/// Takes env.* settings, which override those that the first RUN among `players` was trained with.
Rules open_game(EnvChoice game, const std::vector<Setting>& given, const std::vector<std::string>& players = {});

/// The search for a network, with the search.* settings among `given`.
SearchOptions search_for_playing(const std::vector<Setting>& given, const Policy* policy = nullptr);

/// AlphaZero's and MuZero's policies search by default, and others do not.
Strategy strategy_for(std::shared_ptr<const Policy> policy, const std::string& source, const Rules& rules,
                      const std::vector<Setting>& given);

/// `player` is any that docs/games.md lists.
Strategy strategy_for(const std::string& player, const Rules& rules, const std::vector<Setting>& given);

struct Analysis {
  std::vector<Decision> decisions;  ///< For each position. Their choices are in the order of the moves.
  SearchCounts counts{};
  double seconds = 0;
};

/// Throws InputError, starting with `where`, for a position in which the game is over.
[[noreturn]] void refuse_finished(const std::string& where);

/// `first` counts the positions that were analysed before these, since each has a generator of its own.
Analysis analyze(const Rules& rules, const Strategy& strategy, std::span<const Position> positions, std::uint64_t seed,
                 ThreadPool& threads, std::size_t first = 0);

/// In a game whose turns are several moves: makes each decision's variation the whole turn that the strategy would
/// play.
void finish_turns(const Rules& rules, const Strategy& strategy, std::span<const Position> positions, std::uint64_t seed,
                  ThreadPool& threads, std::span<Decision> decisions);

/// The best move, and then the others by their shares.
std::vector<Decision::Choice> ranked_choices(const Decision& decision);

}  // namespace rollick
