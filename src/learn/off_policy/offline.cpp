#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/json.h"
#include "core/text.h"
#include "learn/off_policy/learners.h"
#include "learn/off_policy/trainer.h"

namespace rollick {
namespace {

constexpr std::size_t most_held_out_rows = 4096;

/// The data's episodes in a random order. One long episode counts as ten.
std::vector<Range> shuffled_episodes(const LoggedSteps& data, std::uint64_t seed) {
  std::vector<Range> episodes;
  for (std::size_t step = 0, first = 0; step < data.count(); ++step) {
    if (data.ended[step] == 0 && step + 1 < data.count()) continue;
    episodes.push_back({first, step + 1 - first});
    first = step + 1;
  }
  if (episodes.size() == 1) {
    const Range all = episodes[0];
    episodes.resize(std::min<std::size_t>(all.count, 10));
    for (std::size_t i = 0; i < episodes.size(); ++i) episodes[i] = all.part(i, episodes.size());
  }
  Random random = generator(seed, 0, Purpose::splitting);
  for (std::size_t i = episodes.size(); i > 1; --i)
    std::swap(episodes[i - 1], episodes[static_cast<std::size_t>(random.below(static_cast<int>(i)))]);
  return episodes;
}

class OfflineLearner final : public Learner {
 public:
  OfflineLearner(const OffPolicyOptions& options, const Objective& objective, const LearnerContext& context)
      : options_(options), objective_(objective), context_(context), trainer_(make_trainer(1)) {
    if (context.data != nullptr) take(*context.data);
    context_.initial = nullptr;
    context_.data = nullptr;
  }

  void iterate(double progress, Metrics& metrics) override {
    constexpr std::int64_t updates_in_iteration = 250;
    trainer_->train_until(steps() + updates_in_iteration, progress);
    trainer_->report(progress, metrics);
    if (const std::optional<double> loss = held_out_loss()) metrics.push_back({held_out_metric, *loss});
  }

  RunSummary run_summary() const override {
    const std::optional<double> loss = held_out_loss();
    return {fmt::format("Learnt from {} transitions{}\n", with_commas(static_cast<std::int64_t>(trainer_->count())),
                        loss ? fmt::format(", with a last loss of {:.4g} on held-out episodes", *loss) : ""),
            to_text(Json{{"transitions", trainer_->count()}, {"held_out_loss", or_null(loss)}})};
  }

  std::int64_t steps() const override { return trainer_->updates(); }
  EpisodeSummary episodes() const override { return {}; }
  double arithmetic() const override { return trainer_->arithmetic(); }
  std::size_t parameter_count() const override { return objective_.network.parameter_count(); }
  Policy policy() const override { return trainer_->policy(); }

  void save(Archive& archive) const override {
    trainer_->save(archive);
    archive.refer_to("data.held_out", held_out_);
  }

  void load(const Archive& archive) override {
    const std::size_t record = trainer_->columns().count * sizeof(float);
    trainer_ =
        make_trainer(std::max<std::size_t>(static_cast<std::size_t>(archive.value<std::int64_t>("replay.added")), 1));
    trainer_->load(archive);
    held_out_.resize(archive.bytes("data.held_out").size() / record * trainer_->columns().count);
    archive.get("data.held_out", held_out_);
  }

 private:
  std::optional<double> held_out_loss() const {
    if (held_out_.empty()) return std::nullopt;
    const Zone zone(Activity::evaluation, "held-out loss");
    const std::size_t width = trainer_->columns().count;
    Matrix inputs(held_out_.size() / width, objective_.network.layers[0].width);
    for (std::size_t row = 0; row < inputs.rows(); ++row) {
      std::copy_n(&held_out_[row * width], width, inputs[row]);
      trainer_->prepare_input(inputs[row]);
    }
    std::vector<std::string> names{imitation_output};
    const bool is_weighted = std::ranges::count(objective_.network.outputs, imitation_weight_output, &Output::name) > 0;
    if (is_weighted) names.emplace_back(imitation_weight_output);
    Matrix outputs(names.size(), inputs.rows());
    trainer_->backend().inference(names)->run(inputs, outputs);
    double errors = 0;
    double weights = 0;
    for (std::size_t row = 0; row < inputs.rows(); ++row) {
      const double weight = is_weighted ? outputs[1][row] : 1;
      errors += weight * outputs[0][row];
      weights += weight;
    }
    return errors / weights;
  }

  std::unique_ptr<TransitionTrainer> make_trainer(std::size_t capacity) const {
    return std::make_unique<TransitionTrainer>(options_, objective_, context_,
                                               TransitionReplay::Sizes{capacity, options_.n_step + 1, true});
  }

  void take(const LoggedSteps& data) {
    const std::vector<Range> episodes = shuffled_episodes(data, context_.seed);
    const auto wanted = static_cast<std::size_t>(std::ceil(options_.held_out * static_cast<double>(episodes.size())));
    const std::span held = std::span(episodes).first(std::min(wanted, episodes.size() - 1));
    std::size_t held_steps = 0;
    for (const Range episode : held) held_steps += episode.count;
    trainer_ = make_trainer(data.count() - held_steps);
    for (const Range episode : std::span(episodes).subspan(held.size()))
      trainer_->add(trainer_->transitions_of(data, episode));

    const std::size_t width = trainer_->columns().count;
    const std::size_t stride = held_steps / most_held_out_rows + 1;
    std::size_t seen = 0;
    for (const Range episode : held) {
      const std::vector<float> transitions = trainer_->transitions_of(data, episode);
      for (const float* row = transitions.data(); row < std::to_address(transitions.end()); row += width) {
        if (seen++ % stride == 0) held_out_.insert(held_out_.end(), row, row + width);
      }
    }
  }

  const OffPolicyOptions& options_;
  const Objective& objective_;
  LearnerContext context_;
  std::unique_ptr<TransitionTrainer> trainer_;
  std::vector<float> held_out_;  ///< Some transitions of the held-out episodes.
};

}  // namespace

std::unique_ptr<Learner> make_offline_learner(const OffPolicyOptions& options, const Objective& objective,
                                              const LearnerContext& context) {
  return std::make_unique<OfflineLearner>(options, objective, context);
}

}  // namespace rollick
