#include "learn/collect/shared_rows.h"

#include <algorithm>

#include "kernels/elementwise.h"
#include "rollick/error.h"

namespace rollick {
namespace {

class SharedInference final : public Inference {
 public:
  explicit SharedInference(const SharedRows& own) : own_(own) {}

  void start(ConstMatrixView inputs) override {
    const MatrixView shared = own_.batch->inputs(own_.part).row_range(own_.rows);
    for (std::size_t row = 0; row < inputs.rows; ++row) std::copy_n(inputs[row], shared.columns, shared[row]);
  }

  void run(ConstMatrixView inputs, MatrixView outputs) override {
    const ConstMatrixView results = last_outputs(outputs.rows, inputs.rows);
    for (std::size_t i = 0; i < results.rows; ++i) std::copy_n(results[i], results.columns, outputs[i]);
  }

  void run_by_row(ConstMatrixView inputs, MatrixView outputs) override {
    kernels::transpose(last_outputs(outputs.columns, inputs.rows), outputs);
  }

  void run_items(ConstMatrixView /*inputs*/, const Items& /*items*/, MatrixView /*outputs*/,
                 std::span<float> /*scores*/) override {
    throw Error("rows with items cannot share a batch");
  }

 private:
  ConstMatrixView last_outputs(std::size_t count, std::size_t rows) const {
    const ConstMatrixView all = own_.batch->outputs(own_.part);
    return all.row_range({all.rows - count, count}).column_range({own_.rows.first, rows});
  }

  const SharedRows& own_;
};

}  // namespace

std::unique_ptr<Inference> SharedRows::inference() const { return std::make_unique<SharedInference>(*this); }

}  // namespace rollick
