#include "bench/latency.h"

#include <cmath>

#include "commands/calibration.h"
#include "nn/actor_critic.h"

namespace rollick {
namespace {

Policy untrained(std::size_t observed, const NetworkOptions& options, int choices) {
  const EnvSpec spaces{{Field::real("x", std::vector(observed, -INFINITY), std::vector(observed, INFINITY))},
                       ActionSpace::discrete(choices)};
  const NetworkSpec network = actor_critic(options, spaces);
  return {.network = network, .parameters = initial_parameters(network, 0), .spaces = spaces};
}

}  // namespace

std::vector<std::pair<std::string, Latency>> network_latencies() {
  constexpr double seconds = 0.2;
  const auto dense = [](std::vector<std::size_t> hidden) {
    return NetworkOptions{.hidden = std::move(hidden), .activation = "relu", .shared = true};
  };
  NetworkOptions attention = dense({128});
  attention.body = {.architecture = "attention", .shape = {16, 8}};
  const Policy large = untrained(109, dense({256, 256, 256}), 90);
  const Policy huge = untrained(109, dense({512, 512, 512}), 90);
  return {{"large", runner_latency(large, seconds)},
          {"large-fp16", runner_latency(rounded(large, Precision::fp16), seconds)},
          {"large-int8", runner_latency(rounded(large, Precision::int8), seconds)},
          {"huge", runner_latency(huge, seconds)},
          {"huge-int8", runner_latency(rounded(huge, Precision::int8), seconds)},
          {"medium", runner_latency(untrained(200, dense({128, 128}), 300), seconds)},
          {"small", runner_latency(untrained(4, dense({64, 64}), 2), seconds)},
          {"attention", runner_latency(untrained(128, attention, 90), seconds)}};
}

}  // namespace rollick
