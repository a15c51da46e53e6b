#pragma once

#include <memory>
#include <string>
#include <vector>

#include "nn/backend.h"
#include "nn/native/tile.h"

namespace rollick::native {

class TiledInference final : public Inference {
 public:
  TiledInference(std::shared_ptr<const Weights> weights, const std::vector<std::string>& outputs,
                 Tile::Use use = Tile::Use::batches);
  void run(ConstMatrixView inputs, MatrixView outputs) override;
  void run_by_row(ConstMatrixView inputs, MatrixView outputs) override;
  void run_items(ConstMatrixView inputs, const Items& items, MatrixView outputs, std::span<float> scores) override;

 private:
  std::shared_ptr<const Weights> weights_;
  std::vector<std::size_t> layers_;
  Tile tile_;
};

/// Writes the values of `layers`, one below another, as [their widths together, rows]. Returns the part written.
MatrixView to_planar(const Tile& tile, const std::vector<std::size_t>& layers, MatrixView planar);

}  // namespace rollick::native
