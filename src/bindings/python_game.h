#pragma once

#include "bindings/python.h"
#include "games/rules.h"

namespace rollick {

/// `adapter` is a `rollick._envs.game_adapter.GameAdapter`. Call it with the GIL.
Rules rules_of(const nb::object& adapter);

}  // namespace rollick
