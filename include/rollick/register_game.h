#pragma once

#include <memory>
#include <string>
#include <utility>

#include "rollick/detail/exported.h"
#include "rollick/detail/game_adapter.h"
#include "rollick/game.h"

namespace rollick {

/// Makes `game` known under `name` to `train`, `resume` and `evaluate` in this process.
/// Throws InputError if the name is taken or the game's spec is not valid.
template <Game G>
void register_game(const std::string& name, G game) {
  detail::register_erased_game(name, std::make_shared<detail::GameAdapter<G>>(std::move(game)));
}

}  // namespace rollick

/// Makes a shared library a plug-in for this game: `ROLLICK_GAME(Mine{})`. It links nothing of rollick's, but shares
/// its C++ standard library, and may have to be built again for a later release.
#define ROLLICK_GAME(...)                                                                       \
  extern "C" ROLLICK_DETAIL_EXPORTED const rollick::detail::ErasedGame* rollick_game(int abi) { \
    static const rollick::detail::GameAdapter game(__VA_ARGS__);                                \
    return abi == rollick::detail::game_abi ? &game : nullptr;                                  \
  }
