#include "nn/split_backend.h"

#include "core/zones.h"

namespace rollick {
namespace {

class SplitBackend final : public Backend {
 public:
  SplitBackend(std::unique_ptr<Backend> learning, std::unique_ptr<Backend> acting)
      : learning_(std::move(learning)), acting_(std::move(acting)) {}

  std::unique_ptr<Inference> inference(const std::vector<std::string>& outputs) const override {
    return acting_->inference(outputs);
  }
  std::unique_ptr<SharedBatch> shared_batch(std::span<const BatchPart> parts) const override {
    return acting_->shared_batch(parts);
  }
  void set_dataset(Dataset dataset) override { learning_->set_dataset(dataset); }
  void set_items(std::span<const ItemLists> lists, std::size_t rows_each) override {
    learning_->set_items(lists, rows_each);
  }
  void add_gradient(Minibatch rows, std::span<const Loss> losses) override { learning_->add_gradient(rows, losses); }
  void step(const AdamSettings& settings, double kl_limit) override { learning_->step(settings, kl_limit); }
  void step_groups(std::span<const GroupStep> groups) override { learning_->step_groups(groups); }
  bool is_halted() const override { return learning_->is_halted(); }
  UpdateStats finish() override { return learning_->finish(); }
  std::vector<float> take_gradient() override { return learning_->take_gradient(); }
  std::vector<float> parameters() const override { return learning_->parameters(); }
  OptimizerState state() const override { return learning_->state(); }

  void publish() override {
    const Zone zone(Activity::learning, "copy weights");
    acting_->set_parameters(learning_->parameters());
  }

  void set_parameters(std::span<const float> parameters) override {
    learning_->set_parameters(parameters);
    acting_->set_parameters(parameters);
  }

  void restore(const OptimizerState& state) override {
    learning_->restore(state);
    acting_->set_parameters(state.parameters);
  }

 private:
  std::unique_ptr<Backend> learning_;
  std::unique_ptr<Backend> acting_;
};

}  // namespace

std::unique_ptr<Backend> make_split_backend(const Device& learning, const Device& acting,
                                            const BackendRequest& request) {
  if (&learning == &acting) return learning.make_backend(request);
  return std::make_unique<SplitBackend>(learning.make_backend(request), acting.make_backend(request));
}

}  // namespace rollick
