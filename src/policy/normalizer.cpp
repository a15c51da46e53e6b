#include "policy/normalizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/spaces.h"
#include "kernels/elementwise.h"

namespace rollick {

Normalizer::Normalizer(std::vector<Moments> moments, float clip)
    : moments_(std::move(moments)), clip_(clip), mean_(padded(moments_.size())), scale_(mean_.size()) {
  for (std::size_t i = 0; i < moments_.size(); ++i) refresh(i);
}

Normalizer Normalizer::fresh(const EnvSpec& env, bool enabled) {
  Normalizer normalizer(std::vector<Moments>(enabled ? ObservationColumns(env.observation).numbers : 0));
  normalizer.skip_discrete(category_counts(env.observation));
  return normalizer;
}

void Normalizer::apply_to_row(float* row) const {
  for (std::size_t run = 0, first = 0; run <= discrete_.size(); ++run) {
    const std::size_t end = run < discrete_.size() ? discrete_[run] : moments_.size();
    for (std::size_t i = first; i < end; ++i) row[i] = std::clamp((row[i] - mean_[i]) * scale_[i], -clip_, clip_);
    first = end + 1;
  }
}

void Normalizer::skip_discrete(const std::vector<std::size_t>& categories) {
  discrete_.clear();
  for (std::size_t i = 0; enabled() && i < categories.size(); ++i) {
    if (categories[i] > 0) discrete_.push_back(i);
  }
}

void Normalizer::refresh(std::size_t index) {
  const Moments& moments = moments_[index];
  mean_[index] = static_cast<float>(moments.mean);
  scale_[index] = moments.count > 1 ? static_cast<float>(1 / std::sqrt(moments.variance() + variance_floor)) : 1;
}

void Normalizer::merge(std::size_t index, const Moments& more) {
  moments_[index].merge(more);
  refresh(index);
}

ConstMatrixView Normalizer::apply(ConstMatrixView raw, MatrixView scratch) const {
  if (!enabled()) return raw;
  kernels::standardize(raw.left(moments_.size()), mean_.data(), scale_.data(), clip_, scratch);
  for (std::size_t row = 0; raw.columns > moments_.size() && row < raw.rows; ++row)
    std::ranges::copy(raw.row(row).subspan(moments_.size()), scratch[row] + moments_.size());
  for (const std::size_t i : discrete_) {
    for (std::size_t row = 0; row < raw.rows; ++row) scratch[row][i] = raw[row][i];
  }
  return scratch.top(raw.rows);
}

}  // namespace rollick
