#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/items.h"
#include "core/matrix.h"
#include "kernels/adam.h"
#include "kernels/losses.h"
#include "nn/network_spec.h"
#include "nn/optimizer_state.h"
#include "nn/shared_batch.h"

namespace rollick {

using kernels::AdamSettings;
using kernels::LossSums;

/// A loss as data. Its ranges are columns of the dataset.
struct Loss {
  /// With `node`, the network's graph computes the loss, as one output with a width of 1.
  enum class Kind { policy, value, cross_entropy, squared_error, item_policy, node };

  Kind kind = Kind::value;
  std::vector<std::size_t> outputs{};  ///< Layers: those of Actor::outputs_for; or logits; or values.
  Range target{};                      ///< The action taken; or a return for each value; or probabilities.
  std::size_t old = 0;                 ///< The log-probability, or the value, at the time of acting.
  std::size_t advantage = 0;
  Range mask{};                ///< Empty if every choice is legal. For a squared error, 1 if the row has a target.
  std::vector<int> choices{};  ///< In each part of a discrete action, or of a cross-entropy that has several.
  kernels::LossSettings settings{};
  /// If not 0, the layer whose value is the target. That layer gets no gradient from the loss. A squared error always
  /// has one.
  std::size_t target_layer = 0;
};

/// Rows to learn from: the network's input in the first columns, then the targets. It needs a Matrix's slack.
using Dataset = ConstMatrixView;

/// For each shard, the rows of the dataset that it gives to a minibatch. The rows of a sequence are together and in
/// order, and at most `max_sequence_rows`.
using Minibatch = std::span<const std::span<const std::uint32_t>>;

/// The items of a dataset's rows. Each list has the items of `rows_each` consecutive rows.
struct DatasetItems {
  std::span<const ItemLists> lists;
  std::size_t rows_each = 0;

  void gather(std::span<const std::uint32_t> rows, ItemLists& to) const {
    to.clear();
    for (std::size_t i = 0; !lists.empty() && i < rows.size(); ++i)
      to.add_row(lists[rows[i] / rows_each].view(), rows[i] % rows_each);
  }
};

inline constexpr std::size_t max_sequence_rows = 256;

/// Forward passes for one thread. A row's result does not depend on the other rows.
class Inference {
 public:
  virtual ~Inference() = default;

  /// Hands a SharedBatch the inputs of the next call, which is `run` with these same inputs.
  virtual void start(ConstMatrixView /*inputs*/) {}

  /// `inputs` is [rows, input width]. `outputs` is planar: [the widths of the chosen outputs together, rows].
  virtual void run(ConstMatrixView inputs, MatrixView outputs) = 0;

  /// The same with `outputs` as [rows, those widths].
  virtual void run_by_row(ConstMatrixView inputs, MatrixView outputs) = 0;

  /// For a network that takes items. A chosen output with a number for each item goes to `scores`, and the others to
  /// `outputs`, as in `run`.
  virtual void run_items(ConstMatrixView inputs, const Items& items, MatrixView outputs, std::span<float> scores) = 0;
};

/// A step of Adam for some whole parameters, which are consecutive in flat order and have an Adam of their own.
struct GroupStep {
  Range parameters{};
  AdamSettings settings{};
  std::int64_t number = 1;  ///< Of the group's steps, from 1.
  std::size_t target = 0;   ///< Where the group's target copy starts, in flat order.
  float tau = 0;            ///< The share of the way that the copy then moves to the group; 0 if it stays.
};

inline constexpr std::size_t max_groups = 4;

/// The results of some minibatches.
struct UpdateStats {
  std::vector<LossSums> sums{};  ///< For each loss.
  double rows = 0;
  double norm = 0;      ///< Of the last step's gradient, before clipping.
  bool halted = false;  ///< A step passed its limit of divergence. Its sums are the last that count.
};

/// A network that learns. `add_gradient` and `step` may only queue their work, and `finish` waits for it.
class Backend {
 public:
  virtual ~Backend() = default;

  /// The result reads the parameters as `publish` leaves them, must not run while they change, and must not outlive the
  /// backend. A network with BatchNorm has none: fold a copy of its parameters instead.
  virtual std::unique_ptr<Inference> inference(const std::vector<std::string>& outputs) const = 0;

  /// On the same terms. Null unless the device `is_asynchronous`.
  virtual std::unique_ptr<SharedBatch> shared_batch(std::span<const BatchPart> /*parts*/) const { return nullptr; }

  /// The rows stay in place and unchanged until the next call.
  virtual void set_dataset(Dataset dataset) = 0;

  /// The items of the dataset's rows, on the same terms. Each list has the items of `rows_each` consecutive rows.
  virtual void set_items(std::span<const ItemLists> lists, std::size_t rows_each) = 0;

  /// Adds the gradient of the losses to the accumulated gradient. BatchNorm takes each shard in groups of
  /// `batch_norm_rows`.
  virtual void add_gradient(Minibatch rows, std::span<const Loss> losses) = 0;

  /// Takes one step of Adam and clears the gradient. If the mean divergence of the gradient's rows is above a
  /// `kl_limit` other than 0, it takes no step, and all work until `finish` is dropped. If the gradient is not finite,
  /// no parameter changes, and this or `finish` throws Error.
  virtual void step(const AdamSettings& settings, double kl_limit) = 0;

  /// In place of `step`, for a network without BatchNorm. All other parameters stay as they are. Each group's gradient
  /// is clipped by its own norm.
  virtual void step_groups(std::span<const GroupStep> groups) = 0;

  /// Whether work is known to be dropped, without waiting to find out.
  virtual bool is_halted() const { return false; }

  /// Waits for all work, and returns its results on all ranks since the last call.
  virtual UpdateStats finish() = 0;

  /// After `finish`: brings every `inference` up to date.
  virtual void publish() {}

  /// Clears the gradient without a step, and returns it in flat order.
  virtual std::vector<float> take_gradient() = 0;

  virtual std::vector<float> parameters() const = 0;
  virtual void set_parameters(std::span<const float> parameters) = 0;
  virtual OptimizerState state() const = 0;
  virtual void restore(const OptimizerState& state) = 0;
};

}  // namespace rollick
