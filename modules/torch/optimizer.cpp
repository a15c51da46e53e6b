#include "optimizer.h"

#include <ATen/ops/isfinite.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/where.h>

#include <array>
#include <cmath>
#include <limits>

namespace rollick::libtorch {
namespace {

constexpr double first_loss_scale = 65'536;
constexpr double largest_loss_scale = 16'777'216;
constexpr double good_steps_to_double = 2000;
constexpr std::size_t steps_in_flight = 8;

/// What the host sends for each step. A rate is 1 less a beta.
enum Sent : std::int64_t {
  learning_rate,
  first_rate,
  second_rate,
  epsilon,
  longest,
  most_kl,
  earlier_steps,
  tau,
  sent_count
};

/// Unlike a product, this makes 0 of a NaN.
Tensor only_if(const Tensor& flag, const Tensor& numbers) { return numbers.masked_fill(flag.logical_not(), 0); }

}  // namespace

Optimizer::Optimizer(const Graph& graph, Streams& streams, const ComputeOptions& options)
    : graph_(graph),
      streams_(streams),
      scaling_(options.precision == "fp16"),
      parameters_(at::zeros({size(graph.spec().parameter_count())}, streams.platform.floats())),
      first_moments_(parameters_.clone()),
      second_moments_(parameters_.clone()),
      settings_(parameters_.new_zeros({size(max_groups), sent_count})),
      report_(parameters_.new_zeros({controls + 1 + GradientAccumulator::most_losses(graph.spec()) * sum_count})),
      control_(report_.narrow(0, 0, controls)),
      measures_(report_.slice(0, controls)),
      graph_cache_(options.graphs ? max_groups : 0),
      messages_(streams, steps_in_flight, at::kFloat) {
  scale().fill_(scaling_ ? first_loss_scale : 1);
}

void Optimizer::run(std::span<const GroupStep> groups, double kl_limit, const std::vector<std::size_t>& key,
                    const Work& work) {
  const auto or_no_limit = [](double limit) { return limit > 0 ? limit : std::numeric_limits<double>::infinity(); };
  const Tensor message = messages_.send(size(groups.size()) * sent_count, [&](const Tensor& host) {
    float* next = host.data_ptr<float>();
    for (const GroupStep& group : groups) {
      const AdamSettings& adam = group.settings;
      const std::array numbers{adam.learning_rate,
                               1 - adam.beta1,
                               1 - adam.beta2,
                               adam.epsilon,
                               or_no_limit(adam.max_gradient_norm),
                               or_no_limit(kl_limit),
                               static_cast<double>(group.number - 1),
                               double{group.tau}};
      next = std::ranges::copy(numbers, next).out;
    }
  });
  streams_.clock.time(*streams_.work, DeviceWork::learning, [&] {
    streams_.work->run([&] { settings_.view({-1}).narrow(0, 0, message.numel()).copy_(message); });
    graph_cache_.run(*streams_.work, key, work);
  });
}

void Optimizer::step(const GradientAccumulator& accumulator, const AdamSettings& settings, double kl_limit) {
  const GroupStep all{{0, graph_.spec().parameter_count()}, settings, steps_ + 1};
  run({&all, 1}, kl_limit, {}, [this, accumulator, all] {
    const auto [norm, stepping] = decide(accumulator);
    const Tensor steps = control_[taken].add(settings_[0][earlier_steps]).clamp_min(1);
    adam(accumulator, all.parameters, settings_[0], norm, steps, stepping);
    if (accumulator.statistics.numel() > 0) follow_statistics(accumulator, steps, stepping);
    accumulator.all.zero_();
  });
}

void Optimizer::step_groups(const GradientAccumulator& accumulator, std::span<const GroupStep> groups) {
  std::vector<std::size_t> key;
  for (const GroupStep& group : groups)
    key.insert(key.end(), {group.parameters.first, group.parameters.count, group.target});
  run(groups, 0, key, [this, accumulator, own = std::vector(groups.begin(), groups.end())] {
    const Tensor stepping = decide(accumulator).second;
    for (std::size_t i = 0; i < own.size(); ++i) {
      const Tensor settings = settings_[size(i)];
      const Range range = own[i].parameters;
      adam(accumulator, range, settings, at::linalg_vector_norm(columns_of(accumulator.gradient, range)),
           settings[earlier_steps].add(1), stepping);
      if (own[i].target > 0)
        columns_of(parameters_, {own[i].target, range.count})
            .lerp_(columns_of(parameters_, range), settings[tau].mul(stepping));
    }
    accumulator.all.zero_();
  });
}

std::pair<Tensor, Tensor> Optimizer::decide(const GradientAccumulator& accumulator) {
  const Tensor norm = at::linalg_vector_norm(accumulator.gradient.div_(scale()));
  const Tensor finite = at::isfinite(norm);
  const Tensor live = control_[halted].add(control_[failed]).eq(0);
  const Tensor diverged =
      live.logical_and(accumulator.sums.select(1, 2).sum().div(accumulator.measures[0]).gt(settings_[0][most_kl]));
  const Tensor tried = live.logical_xor(diverged);
  const Tensor stepping = tried.logical_and(finite);
  const Tensor overflowed = tried.logical_xor(stepping);
  measures_.add_(only_if(live, accumulator.measures));
  control_[halted].add_(diverged);
  control_[failed].add_(overflowed.logical_and(scale().le(1)));  // Above 1, a smaller scale may yet cure it.
  control_[last_norm].copy_(at::where(tried, norm, control_[last_norm]));
  if (scaling_) rescale(stepping, overflowed);
  control_[taken].add_(stepping);
  return {norm, stepping};
}

void Optimizer::adam(const GradientAccumulator& accumulator, Range range, const Tensor& settings, const Tensor& norm,
                     const Tensor& steps, const Tensor& stepping) {
  const Tensor rates = settings.narrow(0, first_rate, 2);
  const Tensor corrections = rates.neg().log1p().mul(steps).expm1().neg();
  const Tensor gradient =
      only_if(stepping, columns_of(accumulator.gradient, range).mul(settings[longest].div(norm).clamp_max(1)));
  const Tensor first = columns_of(first_moments_, range).lerp_(gradient, rates[0].mul(stepping));
  const Tensor second = columns_of(second_moments_, range).lerp_(gradient.square(), rates[1].mul(stepping));
  columns_of(parameters_, range)
      .addcdiv_(first.mul(settings[learning_rate].mul(stepping).div(corrections[0])),
                second.div(corrections[1]).sqrt_().add_(settings[epsilon]), -1);
}

void Optimizer::rescale(const Tensor& stepping, const Tensor& overflowed) {
  const Tensor good = control_[good_steps].add_(stepping);
  const Tensor grows = good.ge(good_steps_to_double);
  scale().mul_(full(grows).add(1)).div_(full(overflowed).add(1)).clamp_(1, largest_loss_scale);
  good.masked_fill_(grows.logical_or(overflowed), 0);
}

void Optimizer::follow_statistics(const GradientAccumulator& accumulator, const Tensor& steps, const Tensor& stepping) {
  const Tensor share = steps.reciprocal().clamp_min(least_statistics_share);
  const Tensor statistics = only_if(stepping, accumulator.statistics);
  for (const Parameter& parameter : graph_.parameters()) {
    if (parameter.statistic != Parameter::Statistic::mean) continue;
    const Range both{parameter.offset, 2 * parameter.columns};
    const Tensor groups = statistics[size(both.first) - 1];
    columns_of(parameters_, both).lerp_(columns_of(statistics, both).div(groups.clamp_min(1)), share.mul(groups.gt(0)));
  }
}

UpdateStats Optimizer::finish(const GradientAccumulator& accumulator, std::size_t losses) {
  streams_.work->run([&] {
    measures_.add_(only_if(control_[halted].eq(0), accumulator.measures));
    accumulator.measures.zero_();
  });
  const Tensor report = streams_.read(report_);
  streams_.work->run([&] { report_.slice(0, taken).zero_(); });
  const float* numbers = report.data_ptr<float>();
  steps_ += static_cast<std::int64_t>(numbers[taken]);
  if (numbers[failed] != 0) finite_norm(numbers[last_norm], steps_);
  UpdateStats stats{{}, numbers[controls], numbers[last_norm], numbers[halted] != 0};
  for (const float* sums = numbers + controls + 1; stats.sums.size() < losses; sums += sum_count)
    stats.sums.push_back({sums[0], sums[1], sums[2], sums[3], sums[4]});
  return stats;
}

OptimizerState Optimizer::state() const {
  const std::vector<float> control = streams_.read_floats(control_);
  return {streams_.read_floats(parameters_),     streams_.read_floats(first_moments_),
          streams_.read_floats(second_moments_), steps_,
          scaling_ ? control[loss_scale] : 0,    control[good_steps]};
}

void Optimizer::restore(const OptimizerState& state) {
  streams_.write(parameters_, tensor_over(state.parameters));
  streams_.write(first_moments_, tensor_over(state.first_moments));
  streams_.write(second_moments_, tensor_over(state.second_moments));
  steps_ = state.steps;
  if (scaling_ && state.loss_scale > 0)
    streams_.write(control_.narrow(0, 0, taken),
                   tensor_over(std::array{static_cast<float>(state.loss_scale), static_cast<float>(state.good_steps)}));
}

}  // namespace rollick::libtorch
