#pragma once

#include "bindings/python.h"
#include "games/rules.h"

namespace rollick {

/// `adapter` is a `rollick._envs.game_adapter.GameAdapter`. Call it with the GIL.
Rules rules_of(const nb::object& adapter);

/// The reverse, or None for a game that is not in Python.
nb::object adapter_of(const Rules& rules);

}  // namespace rollick
