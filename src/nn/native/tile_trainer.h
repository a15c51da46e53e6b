#pragma once

#include <algorithm>

#include "core/zones.h"
#include "kernels/elementwise.h"
#include "kernels/softmax.h"
#include "nn/native/inference.h"

namespace rollick::native {

/// Computes the gradient of a tile of the dataset's rows, on one thread.
class alignas(cache_line) TileTrainer {
 public:
  TileTrainer(const Weights& weights, const std::vector<std::size_t>& outputs, std::size_t dataset_columns)
      : tile_(weights, outputs, Tile::Use::learning),
        recurrent_(weights.spec().state_size() > 0),
        input_width_(weights.spec().layers[0].width),
        rows_(tile_.capacity(), dataset_columns),
        targets_(dataset_columns - input_width_, tile_.capacity()) {
    std::size_t width = 0;
    for (const std::size_t layer : outputs) width += weights.spec().layers[layer].width;
    outputs_ = Matrix(width, tile_.capacity());
    gradient_ = Matrix(width, tile_.capacity());
    std::size_t widest = 0;
    for (const Layer& layer : weights.spec().layers) widest = std::max(widest, layer.width);
    layer_target_ = Matrix(widest, tile_.capacity());
  }

  void restrict_to(const std::vector<std::size_t>& layers) { tile_.restrict_to(layers); }

  /// How many of these rows the next tile takes: it ends with a sequence, unless that is longer than a tile.
  std::size_t next_count(Dataset dataset, std::span<const std::uint32_t> indices) const {
    const std::size_t most = std::min(tile_.capacity(), indices.size());
    std::size_t count = most;
    while (recurrent_ && count > 0 && count < indices.size() && dataset[indices[count]][input_width_ - 1] != 0) --count;
    return count > 0 ? count : most;
  }

  void train(Dataset dataset, const DatasetItems& items, std::span<const std::uint32_t> indices,
             std::span<const Loss> losses, LossSums* sums, float* gradient, Zone& zone) {
    zone.next(Activity::learning, "gather");
    const MatrixView rows = rows_.view().top(indices.size());
    kernels::gather_rows(dataset, indices, rows);
    items.gather(indices, items_);
    zone.next(Activity::learning, "forward");
    tile_.forward(rows.left(input_width_), items_.view());
    zone.next(Activity::learning, "loss");
    kernels::transpose(rows.column_range({input_width_, targets_.rows()}), targets_);
    for (const Loss& loss : losses) {
      if (loss.kind == Loss::Kind::item_policy || loss.kind == Loss::Kind::node) {
        *sums++ += loss.kind == Loss::Kind::node ? evaluate_node(loss) : evaluate_items(loss);
        continue;
      }
      const MatrixView outputs = to_planar(tile_, loss.outputs, outputs_.view().left(rows.rows));
      const MatrixView gradients = gradient_.view().left(rows.rows);
      *sums++ += evaluate(loss, outputs, gradients);
      std::size_t first = 0;
      for (const std::size_t layer : loss.outputs) {
        const std::size_t width = tile_.value(layer).columns;
        tile_.add_output_gradient(layer, gradients.row_range({first, width}));
        first += width;
      }
    }
    zone.next(Activity::learning, "backward");
    tile_.backward(gradient);
  }

 private:
  LossSums evaluate_node(const Loss& loss) {
    const ConstMatrixView values = tile_.value(loss.outputs[0]);
    LossSums sums;
    for (std::size_t row = 0; row < values.rows; ++row) sums.loss += values[row][0];
    if (loss.settings.weight == 0) return sums;
    std::fill_n(gradient_[0], values.rows, loss.settings.weight);
    tile_.add_output_gradient(loss.outputs[0], gradient_.view().top(1).left(values.rows));
    return sums;
  }

  LossSums evaluate_items(const Loss& loss) {
    const std::size_t count = items_.view().count();
    if (item_numbers_.columns() < count) item_numbers_ = Matrix(2, 2 * count);
    const MatrixView numbers = item_numbers_.view().left(count);
    to_planar(tile_, loss.outputs, numbers);
    const kernels::PolicyTargets targets{targets_.view().row_range({loss.target.first - input_width_, 1}),
                                         targets_[loss.old - input_width_], targets_[loss.advantage - input_width_]};
    const LossSums sums = kernels::item_policy_loss(items_.view(), numbers[0], targets, loss.settings, numbers[1]);
    tile_.add_output_gradient(loss.outputs[0], numbers.row_range({1, 1}));
    return sums;
  }

  ConstMatrixView planar_target(std::size_t layer) {
    const ConstMatrixView target = tile_.value(layer);
    const MatrixView planar = layer_target_.view().top(target.columns).left(target.rows);
    kernels::transpose(target, planar);
    return planar;
  }

  LossSums evaluate(const Loss& loss, MatrixView outputs, MatrixView gradients) {
    const auto columns = [&](Range range) {
      return targets_.view().row_range({range.first - input_width_, range.count}).left(outputs.columns);
    };
    const auto column = [&](std::size_t index) { return targets_[index - input_width_]; };
    if (loss.kind == Loss::Kind::value) {
      LossSums sums;
      for (std::size_t i = 0; i < outputs.rows; ++i) {
        sums += kernels::value_loss(outputs.row_range({i, 1}), column(loss.target.first + i), column(loss.old),
                                    loss.settings, gradients.row_range({i, 1}));
      }
      return sums;
    }
    if (loss.kind == Loss::Kind::squared_error)
      return kernels::squared_error_loss(outputs, planar_target(loss.target_layer), column(loss.mask.first),
                                         loss.settings.weight, gradients);
    if (loss.kind == Loss::Kind::cross_entropy) {
      const ConstMatrixView targets = loss.target_layer > 0 ? planar_target(loss.target_layer) : columns(loss.target);
      LossSums sums;
      Range part;
      for (std::size_t i = 0; part.end() < outputs.rows; ++i) {
        part = {part.end(), loss.choices.empty() ? outputs.rows : static_cast<std::size_t>(loss.choices[i])};
        kernels::log_softmax(outputs.row_range(part),
                             loss.mask.count > 0 ? columns(loss.mask).row_range(part) : ConstMatrixView{});
        sums += kernels::cross_entropy_loss(outputs.row_range(part), targets.row_range(part), loss.settings.weight,
                                            gradients.row_range(part));
      }
      return sums;
    }
    const kernels::PolicyTargets targets{columns(loss.target), column(loss.old), column(loss.advantage)};
    Range part;
    for (const int choices : loss.choices) {
      part = {part.end(), static_cast<std::size_t>(choices)};
      kernels::log_softmax(outputs.row_range(part),
                           loss.mask.count > 0 ? columns(loss.mask).row_range(part) : ConstMatrixView{});
    }
    return kernels::policy_loss(outputs, loss.choices, targets, loss.settings, gradients);
  }

  Tile tile_;
  bool recurrent_;
  std::size_t input_width_;
  Matrix rows_;
  ItemLists items_;
  Matrix targets_;  ///< This and the rest are planar.
  Matrix layer_target_;
  Matrix outputs_;
  Matrix gradient_;
  Matrix item_numbers_;  ///< Logits, and their gradients.
};

}  // namespace rollick::native
