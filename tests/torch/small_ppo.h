#pragma once

#include "learn/ppo/algorithm.h"
#include "support/learning.h"

namespace rollick {

inline Learning small_ppo(EnvSource env, const Devices& devices, const std::string& more = "",
                          std::size_t threads = 1) {
  return {make_ppo(),
          std::move(env),
          "ppo.envs=6 ppo.horizon=16 ppo.minibatch=32 ppo.epochs=2 ppo.adam_epsilon=1e-3 network.hidden=[16] " + more,
          threads,
          1,
          devices};
}

}  // namespace rollick
