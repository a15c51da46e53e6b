#pragma once

#include "gradient_accumulator.h"
#include "stream.h"

namespace rollick::libtorch {

/// A dataset on the host, and on the device.
struct Rows {
  Dataset host;
  DatasetItems items;
  Tensor device;
};

/// Takes rows to their gradient, in as few micro-batches as memory allows. Make it inside its queue's `run`.
class Gradients {
 public:
  /// `graph`, `streams` and `options` outlive it. `parameters` is flat, and the objective is multiplied by the one
  /// number of `scale`.
  Gradients(const Graph& graph, Streams& streams, const ComputeOptions& options, const Tensor& parameters,
            Tensor scale);

  /// Queues the work that adds to `total`. If memory runs out, it halves the micro-batch for good, with a notice.
  void add(const Rows& rows, std::span<const std::uint32_t> indices, std::span<const Loss> losses);

  const GradientAccumulator& total() const { return total_; }

 private:
  /// How many of these rows the next micro-batch takes, if it may have `most`: whole sequences and BatchNorm groups.
  std::size_t next_count(const Rows& rows, std::span<const std::uint32_t> indices, std::size_t most) const;
  void add_micro_batch(const Rows& rows, std::span<const std::uint32_t> indices, std::span<const Loss> losses);

  /// A GPU pads a micro-batch to one of a few sizes, at most a quarter larger, so that its graphs are replayed.
  std::size_t padded_rows(std::size_t count);

  /// Copies the settings and the rows into the tensors that a captured pass reads.
  Tensor load(const Rows& rows, std::span<const std::uint32_t> indices, std::span<const Loss> losses);
  void drop_buffers();
  void pass(const Tensor& rows, bool is_padded, const Batch& batch, std::span<const Loss> losses);

  const Graph& graph_;
  Streams& streams_;
  const ComputeOptions& options_;
  Tensor scale_;
  GradientAccumulator total_;
  GradientAccumulator scratch_;  ///< Added to the total when a pass ends, so a failed pass can be repeated.
  Tensors leaves_;
  Graph::Statistics statistics_;
  Tensor header_;  ///< The number of rows without padding, and then the LossSettings.
  Tensor rows_;
  ItemLists items_;
  std::size_t micro_batch_ = SIZE_MAX;
  std::size_t usual_rows_ = 0;
  GraphCache graph_cache_;
  Uploads messages_;
};

}  // namespace rollick::libtorch
