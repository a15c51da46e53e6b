#pragma once

// The whole public C++ API.

#include "rollick/env.h"
#include "rollick/error.h"
#include "rollick/game.h"
#include "rollick/host_device.h"
#include "rollick/random.h"
#include "rollick/register_env.h"
#include "rollick/register_game.h"
#include "rollick/rocket_league.h"
#include "rollick/runner.h"
#include "rollick/spaces.h"
#include "rollick/train.h"
