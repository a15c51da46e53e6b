// The tree alone: its model has no rules and no network.

#include <benchmark/benchmark.h>

#include "search/tree.h"

namespace rollick::micro {
namespace {

/// Every state has Azul's size and `width` moves, and the game never ends.
class Void final : public Model {
 public:
  explicit Void(std::size_t width) : width_(width) {
    Random random;
    for (std::size_t i = 0; i < 1024 + width; ++i)
      branches_.push_back({static_cast<int>(i), static_cast<float>(random.normal())});
  }

  std::size_t state_size() const override { return 164; }
  std::size_t players() const override { return 2; }
  void evaluate() override {}

  Answer open(Leaf& leaf, Step /*step*/, Random& random) override {
    const Branch* first = &branches_[random.bits() % 1024];
    leaf.state[0] ^= 1;
    leaf.player = leaf.state[0] == 0 ? 0 : 1;
    leaf.branches.assign(first, first + width_);
    leaf.values[1] = -(leaf.values[0] = first->weight / 5);
    return Answer::queued;
  }

 private:
  std::size_t width_;
  std::vector<Branch> branches_;
};

void tree_alone(benchmark::State& timer, const char* rule, std::size_t simulations, std::size_t width) {
  const SearchOptions options{.simulations = simulations, .rule = rule, .reuse = false};
  Void model(width);
  std::vector<Tree> trees(options.batch, Tree(options, model.state_size(), model.players()));
  const Buffer<char> state(model.state_size());
  Random random;
  Decision decision;
  for ([[maybe_unused]] auto turn : timer) {
    std::vector<bool> started(trees.size());
    run_searches(model, trees, [&](std::size_t i) {
      started[i] ? trees[i].decide(decision) : trees[i].start(state, random, true);
      started[i].flip();
      return static_cast<bool>(started[i]);
    });
  }
  timer.counters["each"] = {model.counts.simulations, benchmark::Counter::kIsRate | benchmark::Counter::kInvert};
}

BENCHMARK_CAPTURE(tree_alone, gumbel_20_of_40_moves, "gumbel", 20, 40);
BENCHMARK_CAPTURE(tree_alone, puct_600_of_7_moves, "puct", 600, 7);

}  // namespace
}  // namespace rollick::micro
