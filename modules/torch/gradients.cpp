#include "gradients.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/index_select.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "backward.h"
#include "rollick/error.h"

namespace rollick::libtorch {
namespace {

constexpr std::size_t most_graphs = 8;
constexpr std::size_t messages_in_flight = 8;

/// The parts of the losses that decide which operators a pass calls.
std::vector<std::size_t> key_of(std::size_t rows, bool is_padded, std::span<const Loss> losses) {
  std::vector<std::size_t> key{rows, is_padded ? 1U : 0U};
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
      header_(
          at::zeros({1 + GradientAccumulator::most_losses(graph.spec()) * setting_count}, streams.platform.floats())),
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
      usual_rows_ = 0;
      drop_buffers();
    }
  }
}

void Gradients::drop_buffers() {
  streams_.work->finish();
  graph_cache_.clear();
  rows_ = Tensor();
}

// The first count is never padded, since most runs have no other. BatchNorm would take in the padding.
std::size_t Gradients::padded_rows(std::size_t count) {
  const NetworkSpec& spec = graph_.spec();
  if (streams_.platform.is_host() || spec.item_tokens() > 0 || spec.state_size() > 0 || spec.has_batch_norm())
    return count;
  if (usual_rows_ == 0) usual_rows_ = count;
  if (count <= usual_rows_ && count >= usual_rows_ - usual_rows_ / 5) return usual_rows_;
  return std::min(micro_batch_, round_up(count, std::max<std::size_t>(std::bit_floor(count) / 4, 1)));
}

Tensor Gradients::load(const Rows& rows, std::span<const std::uint32_t> indices, std::span<const Loss> losses) {
  const std::int64_t header = 1 + size(losses.size()) * setting_count;
  const std::int64_t count = size(padded_rows(indices.size()));
  const Tensor message = messages_.send(header + count, [&](const Tensor& host) {
    std::int32_t* words = host.data_ptr<std::int32_t>();
    words[0] = std::bit_cast<std::int32_t>(static_cast<float>(indices.size()));
    for (std::size_t i = 0; i < losses.size(); ++i)
      std::memcpy(words + 1 + size(i) * setting_count, &losses[i].settings, sizeof(kernels::LossSettings));
    std::fill(std::ranges::copy(indices, words + header).out, words + header + count, indices[0]);
  });
  if (!rows_.defined() || rows_.size(0) < count || rows_.size(1) != rows.device.size(1)) {
    drop_buffers();
    streams_.work->run([&] { rows_ = at::empty({count, rows.device.size(1)}, streams_.platform.floats()); });
  }
  Tensor loaded = rows_.narrow(0, 0, count);
  streams_.work->run([&] {
    header_.narrow(0, 0, header).copy_(message.narrow(0, 0, header).view(at::kFloat));
    at::index_select_out(loaded, rows.device, 0, message.narrow(0, header, count));
  });
  return loaded;
}

void Gradients::add_micro_batch(const Rows& rows, std::span<const std::uint32_t> indices,
                                std::span<const Loss> losses) {
  const NetworkSpec& spec = graph_.spec();
  const Tensor loaded = load(rows, indices, losses);
  const auto count = static_cast<std::size_t>(loaded.size(0));
  const bool is_padded = count > indices.size();
  streams_.clock.time(*streams_.work, DeviceWork::learning, [&] {
    Batch batch{columns_of(loaded, {0, spec.layers[0].width})};
    if (spec.item_tokens() == 0 && spec.state_size() == 0)
      return graph_cache_.run(*streams_.work, key_of(count, is_padded, losses),
                              [this, loaded, is_padded, batch, own = std::vector(losses.begin(), losses.end())] {
                                pass(loaded, is_padded, batch, own);
                              });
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
      pass(loaded, is_padded, batch, losses);
    });
  });
}

void Gradients::pass(const Tensor& rows, bool is_padded, const Batch& batch, std::span<const Loss> losses) {
  const c10::AutoGradMode on(true);  // A Python program may have turned it off.
  scratch_.all.zero_();
  scratch_.measures[0].copy_(header_[0]);
  const Tensor settings = header_.slice(0, 1).view({-1, setting_count});
  const Tensor counted = is_padded ? full(at::arange(rows.size(0), rows.options()).lt(header_[0])) : Tensor();
  (options_.recompute ? backward_recomputing : backward)(
      {graph_, batch, leaves_, statistics_.empty() ? nullptr : &statistics_}, [&](const Tensors& values) {
        Tensor sum;
        for (std::size_t i = 0; i < losses.size(); ++i) {
          const Tensor term = objective(
              losses[i], {streams_.platform, rows, batch, values, settings[size(i)], scratch_.sums[size(i)], counted});
          sum = i == 0 ? term : sum.add(term);
        }
        return sum.mul(scale_);
      });
  total_.all.add_(scratch_.all);
}

}  // namespace rollick::libtorch
