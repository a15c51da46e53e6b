// Behaviour cloning: supervised learning of the action that the data took.

#include "learn/off_policy/algorithm.h"

namespace rollick {
namespace {

class Clone final : public OffPolicyAlgorithm {
 public:
  Clone() : OffPolicyAlgorithm("clone") {}

  void declare(Options& options) override {
    options_.declare_data(options);
    options_.declare_learning(options);
  }

  bool needs_env() const override { return false; }
  bool needs_rewards() const override { return false; }

 private:
  void write_losses(ObjectiveBuilder& graph) const override {
    graph.minimize(Part::actor, "train/loss", graph.imitation_error());
  }
};

}  // namespace

std::unique_ptr<Algorithm> make_clone() { return std::make_unique<Clone>(); }

}  // namespace rollick
