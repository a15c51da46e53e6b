#include "gradients.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/index_select.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <cstring>

#include "backward.h"
#include "rollick/error.h"

namespace rollick::libtorch {
namespace {

constexpr std::size_t most_graphs = 4;
constexpr std::size_t messages_in_flight = 8;

/// The parts of the losses that decide which operators a pass calls.
std::vector<std::size_t> key_of(std::size_t rows, std::span<const Loss> losses) {
  std::vector<std::size_t> key{rows};
  for (const Loss& loss : losses) {
    key.insert(key.end(), {static_cast<std::size_t>(loss.kind), loss.outputs[0], loss.target.first, loss.target_layer,
                           loss.old, loss.advantage, loss.mask.first, loss.mask.count,
                           loss.kind == Loss::Kind::value && loss.settings.clip > 0 ? 1U : 0U});
  }
  return key;
}

}  // namespace

Gradients::Gradients(const Graph& graph, Streams& streams, const ComputeOptions& options, const Tensor& parameters,
                     Tensor scale)
    : graph_(graph),
      streams_(streams),
      options_(options),
      scale_(std::move(scale)),
      total_(graph.spec(), streams.platform),
      scratch_(graph.spec(), streams.platform),
      settings_(at::zeros({GradientAccumulator::most_losses(graph.spec()), setting_count}, streams.platform.floats())),
      graph_cache_(options.graphs ? most_graphs : 0),
      messages_(streams, messages_in_flight, at::kInt) {
  const Tensors gradients = graph.split(scratch_.gradient);
  for (const Tensor& values : graph.split(parameters)) {
    Tensor leaf = values.detach().requires_grad_();
    leaf.mutable_grad() = gradients[leaves_.size()].detach();
    leaves_.push_back(leaf);
  }
  if (graph.spec().has_batch_norm()) statistics_ = graph.split(scratch_.statistics);
}

std::size_t Gradients::next_count(const Rows& rows, std::span<const std::uint32_t> indices, std::size_t most) const {
  const NetworkSpec& spec = graph_.spec();
  std::size_t count = std::min(
      indices.size(), spec.has_batch_norm() ? round_up(std::min(most, indices.size()), batch_norm_rows) : most);
  if (spec.state_size() == 0) return count;
  while (count < indices.size() && rows.host[indices[count]][spec.layers[0].width - 1] != 0) ++count;
  return count;
}

void Gradients::add(const Rows& rows, std::span<const std::uint32_t> indices, std::span<const Loss> losses) {
  while (!indices.empty()) {
    const std::size_t count = next_count(rows, indices, micro_batch_);
    try {
      add_micro_batch(rows, indices.first(count), losses);
      indices = indices.subspan(count);
    } catch (const c10::Error& error) {
      const std::size_t half = (std::min(count, micro_batch_) + 1) / 2;
      if (!is_out_of_memory(error) || next_count(rows, indices, 1) == count) throw;
      notice("memory ran out in a pass of " + std::to_string(count) +
             " rows, so a minibatch is now learnt in parts of " + std::to_string(half));
      micro_batch_ = half;
      drop_buffers();
    }
  }
}

void Gradients::drop_buffers() {
  await(streams_.work->mark());
  graph_cache_.clear();
  rows_ = Tensor();
}

Tensor Gradients::load(const Rows& rows, std::span<const std::uint32_t> indices, std::span<const Loss> losses) {
  const std::int64_t settings = size(losses.size()) * setting_count;
  const std::int64_t count = size(indices.size());
  const Tensor message = messages_.send(settings + count, [&](const Tensor& host) {
    std::int32_t* words = host.data_ptr<std::int32_t>();
    for (std::size_t i = 0; i < losses.size(); ++i)
      std::memcpy(words + size(i) * setting_count, &losses[i].settings, sizeof(kernels::LossSettings));
    std::memcpy(words + settings, indices.data(), indices.size_bytes());
  });
  if (!rows_.defined() || rows_.size(0) < count || rows_.size(1) != rows.device.size(1)) {
    drop_buffers();
    streams_.work->run([&] { rows_ = at::empty({count, rows.device.size(1)}, streams_.platform.floats()); });
  }
  Tensor loaded = rows_.narrow(0, 0, count);
  streams_.work->run([&] {
    settings_.flatten().narrow(0, 0, settings).copy_(message.narrow(0, 0, settings).view(at::kFloat));
    at::index_select_out(loaded, rows.device, 0, message.narrow(0, settings, count));
  });
  return loaded;
}

void Gradients::add_micro_batch(const Rows& rows, std::span<const std::uint32_t> indices,
                                std::span<const Loss> losses) {
  const NetworkSpec& spec = graph_.spec();
  const Tensor loaded = load(rows, indices, losses);
  streams_.clock.time(*streams_.work, DeviceWork::learning, [&] {
    Batch batch{columns_of(loaded, {0, spec.layers[0].width})};
    if (spec.item_tokens() == 0 && spec.state_size() == 0)
      return graph_cache_.run(
          *streams_.work, key_of(indices.size(), losses),
          [this, loaded, batch, own = std::vector(losses.begin(), losses.end())] { pass(loaded, batch, own); });
    streams_.work->run([&] {
      if (spec.item_tokens() > 0) {
        rows.items.gather(indices, items_);
        batch.take_items(streams_.platform, items_.view());
      }
      if (spec.state_size() > 0) {
        std::vector<float> follows;
        for (const std::uint32_t index : indices) follows.push_back(rows.host[index][spec.layers[0].width - 1]);
        Sequences sequences;
        sequences.find({follows.data(), follows.size(), 1, 1});
        batch.take_sequences(streams_.platform, sequences);
      }
      pass(loaded, batch, losses);
    });
  });
}

void Gradients::pass(const Tensor& rows, const Batch& batch, std::span<const Loss> losses) {
  const c10::AutoGradMode on(true);  // A Python program may have turned it off.
  scratch_.all.zero_();
  scratch_.measures[0].fill_(rows.size(0));
  (options_.recompute ? backward_recomputing : backward)(
      {graph_, batch, leaves_, statistics_.empty() ? nullptr : &statistics_}, [&](const Tensors& values) {
        Tensor sum;
        for (std::size_t i = 0; i < losses.size(); ++i) {
          const Tensor term = objective(
              losses[i], {streams_.platform, rows, batch, values, settings_[size(i)], scratch_.sums[size(i)]});
          sum = i == 0 ? term : sum.add(term);
        }
        return sum.mul(scale_);
      });
  total_.all.add_(scratch_.all);
}

}  // namespace rollick::libtorch
