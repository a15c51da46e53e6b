#include "losses.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/where.h>

#include "kernels/softmax.h"

namespace rollick::libtorch {
namespace {

// In the order of their structs' fields.
enum Setting : std::int64_t { weight, clip, entropy_bonus, advantage_mean, advantage_scale };
enum class Sum : std::int64_t { loss, entropy, kl, clipped, rows };

/// The sum of [rows] or [rows, some] numbers, over the rows that are not padding.
Tensor total_of(const LossInputs& inputs, const Tensor& numbers) {
  if (!inputs.counted.defined()) return numbers.sum();
  return numbers.mul(numbers.dim() == 1 ? inputs.counted : inputs.counted.unsqueeze(1)).sum();
}

void add_up(const LossInputs& inputs, Sum sum, const Tensor& numbers) {
  inputs.sums[static_cast<std::int64_t>(sum)].add_(numbers.dim() == 0 ? numbers.detach()
                                                                      : total_of(inputs, numbers.detach()));
}

Tensors parts_of(const Loss& loss, const Tensor& columns) {
  if (loss.choices.empty()) return {columns};
  return columns.split_with_sizes(std::vector<std::int64_t>(loss.choices.begin(), loss.choices.end()), 1);
}

/// Log-probabilities within each of the loss's parts.
Tensors log_softmax_of(const Loss& loss, const Tensor& rows, const Batch& batch, Tensor logits) {
  if (loss.kind == Loss::Kind::item_policy)
    return {
        logits.squeeze(2).masked_fill(batch.item_mask.logical_not(), kernels::illegal_log_probability).log_softmax(1)};
  if (loss.mask.count > 0)
    logits = logits.masked_fill(columns_of(rows, loss.mask).le(0), kernels::illegal_log_probability);
  Tensors parts = parts_of(loss, logits);
  for (Tensor& part : parts) part = part.log_softmax(1);
  return parts;
}

Tensor entropy_of(const Tensor& log_probabilities) {
  return log_probabilities.exp().mul(log_probabilities).sum(1).neg();
}

/// ClippedObjective's results.
Tensor clipped_by_kernels(const LossInputs& inputs, const Tensor& log_ratios, const Tensor& raw_advantages) {
  const auto rows = static_cast<std::size_t>(log_ratios.numel());
  const auto* settings = reinterpret_cast<const kernels::LossSettings*>(inputs.settings.data_ptr<float>());
  const Tensor ratios = log_ratios.detach().contiguous();
  const Tensor advantages = raw_advantages.clone(at::MemoryFormat::Contiguous);
  Tensor results = ratios.new_empty({4, size(rows)});
  inputs.platform.launch(NormalizeAdvantages{advantages.data_ptr<float>(), settings}, rows);
  inputs.platform.launch(
      ClippedObjective{ratios.data_ptr<float>(), advantages.data_ptr<float>(), settings, view_of(results)}, rows);
  return results;
}

Tensor clipped_objective(const LossInputs& inputs, const Tensor& log_ratio, const Tensor& raw_advantage) {
  const Tensor& settings = inputs.settings;
  if (inputs.platform.has_kernels()) {
    const Tensor results = clipped_by_kernels(inputs, log_ratio, raw_advantage);
    for (const auto& [sum, row] : {std::pair{Sum::loss, 0}, {Sum::kl, 1}, {Sum::clipped, 2}})
      add_up(inputs, sum, results[row]);
    return log_ratio.dot(inputs.counted.defined() ? results[3].mul(inputs.counted) : results[3]);
  }
  const Tensor advantage = raw_advantage.sub(settings[advantage_mean]).mul(settings[advantage_scale]);
  const Tensor ratio = log_ratio.exp();
  const Tensor bounded = ratio.detach().clamp(settings[clip].neg().add(1), settings[clip].add(1));
  const Tensor loss = at::where(advantage.mul(ratio).le(advantage.mul(bounded)), ratio, bounded).mul(advantage).neg();
  add_up(inputs, Sum::loss, loss);
  add_up(inputs, Sum::kl, ratio.sub(1).sub(log_ratio));
  add_up(inputs, Sum::clipped, ratio.ne(bounded));
  return total_of(inputs, loss).mul(settings[weight]);
}

Tensor policy_objective(const Loss& loss, const LossInputs& inputs) {
  const Tensor& rows = inputs.rows;
  const Tensor actions = columns_of(rows, loss.target);
  const Range reals{loss.choices.size(), loss.target.count - loss.choices.size()};
  Tensor log_ratio = rows.select(1, size(loss.old)).neg();
  Tensor entropy;
  if (reals.first > 0 || loss.kind == Loss::Kind::item_policy) {
    const Tensors parts = log_softmax_of(loss, rows, inputs.batch, full(inputs.values[loss.outputs[0]]));
    for (std::size_t i = 0; i < parts.size(); ++i)
      log_ratio = log_ratio.add(parts[i].gather(1, columns_of(actions, {i, 1}).to(at::kLong)).flatten());
    entropy = total_of(inputs, entropy_of(at::cat(parts, 1)));
  }
  if (reals.count > 0 && loss.kind == Loss::Kind::policy) {
    const Tensor means = full(inputs.values[loss.outputs[loss.outputs.size() - 2]]);
    const Tensor& log_std = inputs.values[loss.outputs.back()];
    const Tensor z = columns_of(actions, reals).sub(means).div(log_std.exp());
    log_ratio = log_ratio.sub(z.square().div(2).add(log_std).add(kernels::half_log_two_pi).sum(1));
    const Tensor of_reals = total_of(inputs, log_std.add(0.5F + kernels::half_log_two_pi));
    entropy = entropy.defined() ? entropy.add(of_reals) : of_reals;
  }
  add_up(inputs, Sum::entropy, entropy);
  return clipped_objective(inputs, log_ratio, rows.select(1, size(loss.advantage)))
      .sub(entropy.mul(inputs.settings[entropy_bonus].mul(inputs.settings[weight])));
}

Tensor errors_of(const Loss& loss, const LossInputs& inputs) {
  const Tensor& rows = inputs.rows;
  Tensor output = full(inputs.values[loss.outputs[0]]);
  if (loss.kind == Loss::Kind::node) return output;
  const Tensor target =
      loss.target_layer > 0 ? full(inputs.values[loss.target_layer].detach()) : columns_of(rows, loss.target);
  if (loss.kind == Loss::Kind::squared_error) {
    add_up(inputs, Sum::rows, columns_of(rows, loss.mask));
    return output.sub(target).mul(columns_of(rows, loss.mask)).square();
  }
  if (loss.kind == Loss::Kind::value) {
    Tensor unclipped_loss = output.sub(target).square();
    if (loss.settings.clip == 0) return unclipped_loss;
    const Tensor old = columns_of(rows, {loss.old, 1});
    const Tensor clipped_loss =
        output.detach().clamp(old.sub(inputs.settings[clip]), old.add(inputs.settings[clip])).sub(target).square();
    return at::where(unclipped_loss.ge(clipped_loss), unclipped_loss, clipped_loss);
  }
  const Tensors parts = log_softmax_of(loss, rows, inputs.batch, output);
  const Tensors targets = parts_of(loss, target);
  for (std::size_t i = 0; i < parts.size(); ++i)
    add_up(inputs, Sum::entropy, entropy_of(parts[i].detach()).mul(targets[i].sum(1)));
  add_up(inputs, Sum::rows, target);
  return at::cat(parts, 1).mul(target).neg();
}

}  // namespace

Tensor objective(const Loss& loss, const LossInputs& inputs) {
  if (loss.kind == Loss::Kind::policy || loss.kind == Loss::Kind::item_policy) return policy_objective(loss, inputs);
  const Tensor total = total_of(inputs, errors_of(loss, inputs));
  add_up(inputs, Sum::loss, total);
  return total.mul(inputs.settings[weight]);
}

}  // namespace rollick::libtorch
