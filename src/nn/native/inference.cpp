#include "nn/native/inference.h"

#include <algorithm>
#include <utility>

#include "core/spaces.h"
#include "kernels/elementwise.h"
#include "nn/folding.h"
#include "nn/native/native.h"

namespace rollick::native {
namespace {

class TableInference final : public Inference {
 public:
  TableInference(const Layer& layer, std::span<const float> table) : categories_(layer.categories), table_(table) {}

  void run(ConstMatrixView inputs, MatrixView outputs) override {
    for (std::size_t row = 0; row < inputs.rows; ++row) {
      const float* values = &table_[state_index(categories_, inputs[row]) * outputs.rows];
      for (std::size_t action = 0; action < outputs.rows; ++action) outputs[action][row] = values[action];
    }
  }

  void run_by_row(ConstMatrixView inputs, MatrixView outputs) override {
    for (std::size_t row = 0; row < inputs.rows; ++row)
      std::copy_n(&table_[state_index(categories_, inputs[row]) * outputs.columns], outputs.columns, outputs[row]);
  }

  void run_items(ConstMatrixView inputs, const Items& /*items*/, MatrixView outputs,
                 std::span<float> /*scores*/) override {
    run(inputs, outputs);
  }

 private:
  std::vector<std::size_t> categories_;
  std::span<const float> table_;
};

}  // namespace

MatrixView to_planar(const Tile& tile, const std::vector<std::size_t>& layers, MatrixView planar) {
  std::size_t written = 0;
  for (const std::size_t layer : layers) {
    const ConstMatrixView value = tile.value(layer);
    kernels::transpose(value, planar.row_range({written, value.columns}));
    written += value.columns;
  }
  return planar.top(written);
}

TiledInference::TiledInference(std::shared_ptr<const Weights> weights, const std::vector<std::string>& outputs,
                               Tile::Use use)
    : weights_(std::move(weights)), layers_(weights_->spec().output_layers(outputs)), tile_(*weights_, layers_, use) {}

void TiledInference::run(ConstMatrixView inputs, MatrixView outputs) {
  for (std::size_t first = 0; first < inputs.rows; first += tile_.capacity()) {
    const Range rows{first, std::min(tile_.capacity(), inputs.rows - first)};
    tile_.forward(inputs.row_range(rows));
    to_planar(tile_, layers_, outputs.column_range(rows));
  }
}

void TiledInference::run_by_row(ConstMatrixView inputs, MatrixView outputs) {
  for (std::size_t first = 0; first < inputs.rows; first += tile_.capacity()) {
    tile_.forward(inputs.row_range({first, std::min(tile_.capacity(), inputs.rows - first)}));
    std::size_t column = 0;
    for (const std::size_t layer : layers_) {
      const ConstMatrixView value = tile_.value(layer);
      for (std::size_t row = 0; row < value.rows; ++row)
        std::copy_n(value[row], value.columns, outputs[first + row] + column);
      column += value.columns;
    }
  }
}

void TiledInference::run_items(ConstMatrixView inputs, const Items& items, MatrixView outputs,
                               std::span<float> scores) {
  for (std::size_t first = 0; first < inputs.rows; first += tile_.capacity()) {
    const Range rows{first, std::min(tile_.capacity(), inputs.rows - first)};
    tile_.forward(inputs.row_range(rows), items.row_range(rows));
    std::size_t written = 0;
    for (const std::size_t layer : layers_) {
      const ConstMatrixView value = tile_.value(layer);
      if (tile_.is_by_item(layer)) {
        kernels::transpose(value, {&scores[items.of_row(first).first], 1, value.rows, value.rows});
      } else {
        kernels::transpose(value, outputs.column_range(rows).row_range({written, value.columns}));
        written += value.columns;
      }
    }
  }
}

std::unique_ptr<Inference> make_inference(const NetworkSpec& spec, std::span<const float> parameters,
                                          const std::vector<std::string>& outputs, Products products) {
  if (spec.is_table()) return std::make_unique<TableInference>(spec.layers.back(), parameters);
  if (!spec.has_batch_norm())
    return std::make_unique<TiledInference>(std::make_shared<Weights>(spec, parameters, products), outputs);
  const Network folded = fold_batch_norms(spec, parameters);
  return std::make_unique<TiledInference>(std::make_shared<Weights>(folded.spec, folded.parameters, products), outputs);
}

}  // namespace rollick::native
