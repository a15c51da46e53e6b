#pragma once

#include <vector>

#include "core/matrix.h"
#include "core/moments.h"
#include "rollick/spaces.h"

namespace rollick {

/// Standardises each number of an observation but its bytes by its running mean and variance. With no moments
/// it is off.
class Normalizer {
 public:
  static constexpr float default_clip = 10;
  static constexpr double variance_floor = 1e-8;

  Normalizer() = default;
  explicit Normalizer(std::vector<Moments> moments, float clip = default_clip);

  /// One that has seen nothing yet.
  static Normalizer fresh(const EnvSpec& env, bool enabled);

  /// Makes it pass on unchanged each number that has categories, given the observation's `category_counts`.
  void skip_discrete(const std::vector<std::size_t>& categories);

  bool enabled() const { return !moments_.empty(); }
  const std::vector<Moments>& moments() const { return moments_; }
  float clip() const { return clip_; }
  float mean(std::size_t index) const { return mean_[index]; }
  float scale(std::size_t index) const { return scale_[index]; }

  void merge(std::size_t index, const Moments& more);

  /// Returns `raw` itself when off, and otherwise the rows of `scratch` that it wrote. Both are padded.
  ConstMatrixView apply(ConstMatrixView raw, MatrixView scratch) const;

  /// The same for one observation, in place and with no padding.
  void apply_to_row(float* row) const;

 private:
  void refresh(std::size_t index);

  std::vector<Moments> moments_;
  float clip_ = default_clip;
  Buffer<float> mean_;
  Buffer<float> scale_;
  std::vector<std::size_t> discrete_;
};

}  // namespace rollick
