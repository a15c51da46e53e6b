#include "search/evaluator.h"

#include <algorithm>
#include <utility>

#include "core/spaces.h"
#include "kernels/targets.h"

namespace rollick {
namespace {

class NetworkEvaluator final : public Evaluator {
 public:
  NetworkEvaluator(std::unique_ptr<Inference> inference, std::size_t moves, std::size_t values, Normalizer normalizer)
      : inference_(std::move(inference)), moves_(moves), values_(values), normalizer_(std::move(normalizer)) {}

  void run(ConstMatrixView observations, std::span<Leaf* const> /*leaves*/, MatrixView outputs) override {
    const kernels::FlushDenormals flush;
    if (normalizer_.enabled() && normalized_.rows() < observations.rows)
      normalized_ = Matrix(observations.rows, observations.columns);
    inference_->run_by_row(normalizer_.apply(observations, normalized_), outputs.left(moves_ + values_));
    for (std::size_t row = 0; values_ == 1 && row < outputs.rows; ++row)
      share_opposite(outputs.row(row).subspan(moves_));
  }

 private:
  std::unique_ptr<Inference> inference_;
  std::size_t moves_;
  std::size_t values_;
  Normalizer normalizer_;
  Matrix normalized_;
};

}  // namespace

void share_opposite(std::span<float> values) {
  for (float& value : values.subspan(1)) value = -values[0] / static_cast<float>(values.size() - 1);
}

std::unique_ptr<Evaluator> make_evaluator(std::unique_ptr<Inference> inference, std::size_t moves, std::size_t values,
                                          const Normalizer& normalizer) {
  return std::make_unique<NetworkEvaluator>(std::move(inference), moves, values, normalizer);
}

std::unique_ptr<Evaluator> make_evaluator(const Policy& policy) {
  return make_evaluator(policy.inference({"policy", "value"}), choice_count(policy.spaces.actions),
                        policy.network.layers[policy.network.output("value")].width, policy.normalizer);
}

}  // namespace rollick
