#include "search/options.h"

#include <algorithm>

#include "search/nodes.h"

namespace rollick {

void SearchOptions::declare(Options& options) {
  options.add("search.simulations", simulations, {0, 1e7},
              "Simulations for each move; 0 takes the network's own choice.");
  options.add("search.rule", rule, {"gumbel", "puct", "uct"},
              "How a simulation chooses moves. uct ignores the network's policy.");
  options.add("search.considered", considered, {1, 1e6}, "Gumbel: the moves at the root that share the simulations.");
  options.add("search.value_scale", value_scale, {0, 1000}, "Gumbel: the weight of a move's value against its logit.");
  options.add("search.exploration", exploration, {0, 1000},
              "PUCT and UCT: the weight of trying moves with few visits.");
  options.add("search.rescale", rescale,
              "Stretch the values of a node's moves to fill 0 to 1, instead of mapping -1 to 1 there.");
  options.add("search.temperature", temperature, {0.01, 100},
              "MuZero: the root's logits are divided by this. Above 1, the policy does not grow sure of small gains.");
  options.add("search.noise", noise, {0, 1}, "PUCT in self-play: the share of Dirichlet noise in the root's policy.");
  options.add("search.noise_alpha", noise_alpha, {1e-3, 1000}, "That noise's concentration.");
  options.add("search.batch", batch, {1, 1e5},
              "Trees whose leaves go through the network together. It does not change the result.");
  options.add("search.leaves", leaves, {1, 4096},
              "Leaves that each tree gives to a batch, kept apart by virtual loss.");
  options.add("search.reuse", reuse, "With true rules, start each search from the last one's subtree.");
  options.add("search.cache", cache, {0, 1e6},
              "With true rules, megabytes of evaluations that each thread remembers. It does not change the result.");
}

std::string SearchOptions::shape_as_toml() const {
  SearchOptions copy = *this;
  Options options;
  copy.declare(options);
  return options.to_toml([](const std::string& name) {
    return name == "search.rule" || name == "search.considered" || name == "search.value_scale" ||
           name == "search.exploration" || name == "search.rescale" || name == "search.temperature";
  });
}

double SearchOptions::tree_bytes(std::size_t state_size, std::size_t players, std::size_t moves) const {
  const std::size_t branches = std::min<std::size_t>(moves, 64 + moves / 16);  // Few games allow most moves at once.
  const std::size_t each = sizeof(Node) + state_size + players * sizeof(float) + branches * sizeof(Branch);
  constexpr double slack = 2;
  return slack * (reuse ? 4 : 1) * static_cast<double>(simulations + leaves + branches) * static_cast<double>(each);
}

}  // namespace rollick
