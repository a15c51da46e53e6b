#pragma once

#include "bindings/python.h"
#include "games/rules.h"

namespace rollick {

/// `opened` is a `rollick._envs.game_adapter.GameAdapter`. Call it with the GIL.
Rules rules_of(const nb::object& opened);

}  // namespace rollick
