#pragma once

// A network and an env's spaces as a policy file describes them. Reading throws for anything that is not well formed.

#include "core/json.h"
#include "nn/network_spec.h"
#include "rollick/spaces.h"

namespace rollick {

Json to_json(const NetworkSpec& network);
NetworkSpec network_from_json(const Json& json);

Json to_json(const EnvSpec& spaces);
EnvSpec spaces_from_json(const Json& json);

}  // namespace rollick
