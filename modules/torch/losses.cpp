#include "losses.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/where.h>

#include "kernels/softmax.h"

namespace rollick::libtorch {
namespace {

double total_of(const Tensor& numbers) { return numbers.detach().sum(at::kDouble).item<double>(); }

/// Log-probabilities within each of the loss's parts.
Tensors log_softmax_of(const Loss& loss, const Tensor& rows, const Batch& batch, Tensor logits) {
  if (loss.kind == Loss::Kind::item_policy)
    return {
        logits.squeeze(2).masked_fill(batch.item_mask.logical_not(), kernels::illegal_log_probability).log_softmax(1)};
  if (loss.mask.count > 0)
    logits = logits.masked_fill(columns_of(rows, loss.mask).le(0), kernels::illegal_log_probability);
  Tensors parts = loss.choices.empty()
                      ? Tensors{logits}
                      : logits.split_with_sizes(std::vector<std::int64_t>(loss.choices.begin(), loss.choices.end()), 1);
  for (Tensor& part : parts) part = part.log_softmax(1);
  return parts;
}

Tensor entropy_of(const Tensor& log_probabilities) {
  return log_probabilities.exp().mul(log_probabilities).sum(1).neg();
}

Tensor policy_objective(const Loss& loss, const Tensor& rows, const Batch& batch, const Tensors& values,
                        LossSums& sums) {
  const kernels::LossSettings& settings = loss.settings;
  const Tensor actions = columns_of(rows, loss.target);
  const Tensor& output = values[loss.outputs[0]];
  Tensor log_ratio = rows.select(1, size(loss.old)).neg();
  Tensor entropy;
  if (loss.kind == Loss::Kind::gaussian_policy) {
    const Tensor& log_std = values[loss.outputs[1]];
    log_ratio = log_ratio.sub(
        actions.sub(output).div(log_std.exp()).square().div(2).add(log_std).add(kernels::half_log_two_pi).sum(1));
    entropy = log_std.add(0.5F + kernels::half_log_two_pi).sum(1);
  } else {
    const Tensors parts = log_softmax_of(loss, rows, batch, output);
    for (std::size_t i = 0; i < parts.size(); ++i)
      log_ratio = log_ratio.add(parts[i].gather(1, columns_of(actions, {i, 1}).to(at::kLong)).flatten());
    entropy = entropy_of(at::cat(parts, 1));
  }
  const Tensor advantage =
      rows.select(1, size(loss.advantage)).sub(settings.advantage_mean).mul(settings.advantage_scale);
  const Tensor ratio = log_ratio.exp();
  const Tensor bounded = ratio.detach().clamp(1 - settings.clip, 1 + settings.clip);
  const Tensor gain = at::where(advantage.mul(ratio).le(advantage.mul(bounded)), ratio, bounded).mul(advantage);
  sums += {-total_of(gain), total_of(entropy), total_of(ratio.sub(1).sub(log_ratio)), total_of(ratio.ne(bounded))};
  return gain.add(entropy, settings.entropy_bonus).sum().neg();
}

Tensor errors_of(const Loss& loss, const Tensor& rows, const Batch& batch, const Tensors& values, LossSums& sums) {
  const Tensor& output = values[loss.outputs[0]];
  const Tensor target = loss.target_layer > 0 ? values[loss.target_layer].detach() : columns_of(rows, loss.target);
  if (loss.kind == Loss::Kind::squared_error) {
    sums.rows += total_of(columns_of(rows, loss.mask));
    return output.sub(target).mul(columns_of(rows, loss.mask)).square();
  }
  if (loss.kind == Loss::Kind::value) {
    Tensor plain = output.sub(target).square();
    if (loss.settings.clip == 0) return plain;
    const Tensor old = columns_of(rows, {loss.old, 1});
    const Tensor cautious =
        output.detach().clamp(old.sub(loss.settings.clip), old.add(loss.settings.clip)).sub(target).square();
    return at::where(plain.ge(cautious), plain, cautious);
  }
  const Tensors parts = log_softmax_of(loss, rows, batch, output);
  const Tensors targets = target.chunk(size(parts.size()), 1);
  for (std::size_t i = 0; i < parts.size(); ++i)
    sums.entropy += total_of(entropy_of(parts[i].detach()).mul(targets[i].sum(1)));
  sums.rows += total_of(target);
  return at::cat(parts, 1).mul(target).neg();
}

}  // namespace

Tensor objective(const Loss& loss, const Tensor& rows, const Batch& batch, const Tensors& values, LossSums& sums) {
  if (loss.kind == Loss::Kind::categorical_policy || loss.kind == Loss::Kind::gaussian_policy ||
      loss.kind == Loss::Kind::item_policy)
    return policy_objective(loss, rows, batch, values, sums).mul(loss.settings.weight);
  const Tensor errors = errors_of(loss, rows, batch, values, sums);
  sums.loss += total_of(errors);
  return errors.sum().mul(loss.settings.weight);
}

}  // namespace rollick::libtorch
