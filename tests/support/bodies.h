#pragma once

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "core/spaces.h"
#include "core/thread_pool.h"
#include "nn/actor_critic.h"
#include "nn/collective.h"
#include "nn/device.h"
#include "policy/actor.h"
#include "support/matrices.h"

namespace rollick {

inline std::size_t between(Random& random, int low, int high) {
  return static_cast<std::size_t>(low) + static_cast<std::size_t>(random.below(high - low + 1));
}

inline const std::vector<std::string> body_kinds{"dense",    "conv",           "residual",      "multiscale",
                                                 "max_pool", "grid_attention", "attention",     "pools",
                                                 "gru",      "conv_gru",       "attention_gru", "impala"};

/// With one more, whose observation has several fields with axes, most of them bytes.
inline const std::vector<std::string> learning_kinds = [] {
  std::vector<std::string> all = body_kinds;
  all.emplace_back("images");
  return all;
}();

/// A network of one of `learning_kinds`, with every size drawn at random.
inline NetworkOptions random_network(const std::string& kind, Random& random) {
  const auto draw = [&random](int low, int high) { return between(random, low, high); };
  const auto width = [&] { return draw(1, random.below(4) == 0 ? 70 : 18); };
  const auto conv = [&] {
    return fmt::format("conv({}, {}, {}, {})", width(), 2 * draw(0, 2) + 1, draw(1, 3), draw(1, 3));
  };
  const std::size_t heads = draw(1, 4);
  const std::string embed = fmt::format("dense({})", heads * draw(3, 19));
  const std::string attend = fmt::format("transformer({})", heads);
  const std::string gru = fmt::format("gru({})", width());
  const std::map<std::string, std::vector<std::string>> lists{
      {"dense", {embed, "layer_norm"}},
      {"conv", {fmt::format("conv({}, 2)", width()), conv(), conv()}},
      {"residual", {conv(), "residual", fmt::format("residual(5, {})", draw(1, 2))}},
      {"multiscale", {fmt::format("conv({})", width()), "multiscale"}},
      {"max_pool", {fmt::format("conv({})", width()), fmt::format("max_pool({}, {})", draw(2, 3), draw(1, 3))}},
      {"grid_attention", {conv(), embed, attend, "attention_pool"}},
      {"attention", {embed, attend, attend}},
      {"pools", {embed, std::array{"max", "mean", "attention_pool"}[draw(0, 2)]}},
      {"gru", {gru, fmt::format("gru({})", width())}},
      {"conv_gru", {conv(), "mean", gru}},
      {"attention_gru", {embed, attend, gru}},
      {"impala", {"impala(5)", "relu"}},
      {"images", {"conv(6, 4, 2, padding=0)", "downsample(3)"}}};
  NetworkOptions options{.hidden = {draw(3, 20)},
                         .shared = random.below(2) == 0,
                         .layer_norm = kind == "dense",
                         .residual_blocks = draw(0, 1)};
  options.body.layers = lists.at(kind);
  if (kind == "dense" || kind == "gru" || kind == "images") return options;
  const bool entities = kind.starts_with("attention") || kind == "pools";
  options.body.planes_last = !entities && random.below(2) == 0;
  options.body.shape =
      entities ? std::vector{draw(1, 20), draw(1, 6)} : std::vector{draw(3, 5), draw(3, 11), draw(3, 9)};
  options.body.shape_start = draw(0, 2);
  options.spatial_value = !kind.ends_with("gru") && random.below(2) == 0;
  return options;
}

/// A network with parameters, and rows to learn from.
struct Sample {
  NetworkSpec spec{};
  std::vector<float> parameters{};
  std::vector<Loss> losses{};
  Matrix dataset{};
  ItemLists items{};

  /// No parameter is left at a special value.
  void draw_parameters(Random& random) {
    parameters = initial_parameters(spec, static_cast<std::uint64_t>(random.below(1000)));
    for (const Parameter& each : spec.parameters()) {
      const double size = each.rows == 1 ? 0.3 : 0.7 / std::sqrt(static_cast<double>(each.rows));
      for (float& value : std::span(parameters).subspan(each.offset, each.range().count))
        value += static_cast<float>(random.uniform(-size, size));
    }
  }

  ConstMatrixView inputs() const { return dataset.view().left(spec.layers[0].width); }

  /// [rows, every output side by side]
  Matrix outputs(const Device& device, ConstMatrixView rows) const {
    std::vector<std::string> names;
    std::size_t width = 0;
    for (const Output& output : spec.outputs) {
      names.push_back(output.name);
      width += spec.layers[output.layer].width;
    }
    Matrix out(rows.rows, width);
    device.make_inference(spec, parameters, names)->run_by_row(rows, out);
    return out;
  }
};

/// Makes some entities padding, and joins rows into sequences.
inline void give_structure(const NetworkSpec& spec, MatrixView rows, Random& random) {
  const auto entities = std::ranges::find(spec.layers, LayerKind::entities, &Layer::kind);
  for (std::size_t row = 0; row < rows.rows; ++row) {
    for (std::size_t i = 0; entities != spec.layers.end() && i < entities->height; ++i) {
      if (row == 1 || random.below(3) == 0)
        std::fill_n(rows[row] + entities->first + i * entities->width, entities->width, 0.0F);
    }
    if (spec.state_size() > 0) rows[row][spec.layers[0].width - 1] = row % 20 > 0 && random.below(6) > 0 ? 1 : 0;
  }
}

/// PPO's losses, over masked choices in several parts or over a box. No sequence crosses a multiple of 20 rows.
inline Sample ppo_sample(const NetworkOptions& options, std::size_t rows, Random& random) {
  const std::vector<std::size_t>& shape = options.body.shape;
  const std::size_t observed = std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies()) +
                               options.body.shape_start + between(random, 0, 3);
  const bool discrete = random.below(3) > 0;
  const ActionSpace actions = discrete ? ActionSpace::multi_discrete({3, 2}) : ActionSpace::box({-1, -1}, {1, 1});
  std::vector fields{Field::real("x", std::vector(observed, -1.0F), std::vector(observed, 1.0F))};
  if (options.body.has(ListedLayer::Kind::downsample))
    fields = {Field::bytes("ram", {5}), Field::bytes("stack", {2, 9, 9, 3}), fields[0],
              Field::array("depth", {2, 7, 7}, -1, 1), Field::bytes("grey", {6, 7})};
  Sample sample{actor_critic(options, {fields, actions})};
  sample.draw_parameters(random);
  const std::size_t old = sample.spec.layers[0].width;
  Loss policy{Loss::Kind::policy,
              {},
              {old + 4, 2},
              old,
              old + 1,
              {old + 6, discrete ? 5U : 0U},
              actions.choices,
              {0.7F, 0.2F, 0.3F, 0.1F, 1.5F}};
  for (const std::string& name : Actor::outputs_for(actions)) policy.outputs.push_back(sample.spec.output(name));
  sample.losses = {policy,
                   {Loss::Kind::value,
                    {sample.spec.output("value")},
                    {old + 2, 1},
                    old + 3,
                    0,
                    {},
                    {},
                    {0.4F, discrete ? 0 : 0.3F}}};
  sample.dataset = random_matrix(rows, policy.mask.end(), random);
  give_structure(sample.spec, sample.dataset, random);
  for (std::size_t i = 0; i < rows; ++i) {
    float* row = sample.dataset[i];
    row[old] -= discrete ? 1 : 2;
    if (!discrete) continue;
    float* mask = row + policy.mask.first;
    for (std::size_t k = 0; k < policy.mask.count; ++k) mask[k] = mask[k] > 0 ? 1 : 0;
    const std::array chosen{random.below(3), random.below(2)};
    mask[chosen[0]] = mask[3 + chosen[1]] = 1;
    std::ranges::copy(chosen, row + policy.target.first);
  }
  return sample;
}

/// A backend that learns from a sample, in shards of `shard_rows`.
class SampleTrainer {
 public:
  SampleTrainer(const Sample& sample, const Device& device, std::size_t threads = 1, std::size_t shard_rows = 100)
      : sample_(sample),
        indices_(sample.dataset.rows()),
        threads_(threads),
        collective_(threads_),
        backend_(device.make_backend({sample.spec, sample.parameters, threads_, collective_})) {
    std::iota(indices_.begin(), indices_.end(), 0);
    for (std::size_t first = 0; first < indices_.size(); first += shard_rows)
      shards_.emplace_back(&indices_[first], std::min(shard_rows, indices_.size() - first));
    backend_->set_dataset(sample.dataset);
    if (sample.spec.item_tokens() > 0) backend_->set_items({&sample.items, 1}, indices_.size());
  }

  Backend* operator->() const { return backend_.get(); }
  void add_gradient() const { backend_->add_gradient(shards_, sample_.losses); }

  std::vector<float> gradient() const {
    add_gradient();
    return backend_->take_gradient();
  }

 private:
  const Sample& sample_;
  std::vector<std::uint32_t> indices_;
  std::vector<std::span<const std::uint32_t>> shards_;
  ThreadPool threads_;
  Collective collective_;
  std::unique_ptr<Backend> backend_;
};

/// Whether each parameter's gradient is near the one expected, in proportion to its own size and a little to the whole.
inline testing::AssertionResult same_gradient(const NetworkSpec& spec, const std::vector<float>& actual,
                                              const std::vector<float>& expected, double tolerance = 1e-3) {
  const double whole = std::sqrt(std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
  if (!(whole > 0)) return testing::AssertionFailure() << "the gradient expected has a norm of " << whole;
  for (const Parameter& each : spec.parameters()) {
    double size = 0;
    double error = 0;
    for (std::size_t i = each.offset; i < each.range().end(); ++i) {
      size += std::pow(expected[i], 2);
      error += std::pow(actual[i] - expected[i], 2);
    }
    if (!(std::sqrt(error) <= tolerance * std::sqrt(size) + 2e-6 * whole))
      return testing::AssertionFailure() << each.name << " is off by " << std::sqrt(error) << " in " << std::sqrt(size);
  }
  return testing::AssertionSuccess();
}

}  // namespace rollick
