#include "kernels/batch_norm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/batch_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

HWY_INLINE Vector inverse_deviation(Vector variance) {
  return splat(1) / hn::Sqrt(variance + splat(layer_norm_epsilon));
}

void batch_norm(const BatchNorm& layer, const float* bias, Activation activation, MatrixView out) {
  const Vector share = splat(1 / static_cast<float>(out.rows));
  for (std::size_t j = 0; j < out.columns; j += lanes) {
    Vector sum = zero();
    for (std::size_t i = 0; i < out.rows; ++i) sum += load(layer.input[i] + j);
    const Vector mean = sum * share;
    Vector squares = zero();
    for (std::size_t i = 0; i < out.rows; ++i) {
      const Vector centred = load(layer.input[i] + j) - mean;
      squares = hn::MulAdd(centred, centred, squares);
    }
    store(mean, layer.statistics[0] + j);
    store(squares * share, layer.statistics[1] + j);
    const Vector scale = inverse_deviation(squares * share) * load(layer.gain + j);
    for (std::size_t i = 0; i < out.rows; ++i)
      store(activated(activation, hn::MulAdd(load(layer.input[i] + j) - mean, scale, load(bias + j))), out[i] + j);
  }
}

void batch_norm_backward(const BatchNorm& layer, ConstMatrixView gradient, MatrixView input_gradient,
                         float* gain_gradient, float* bias_gradient) {
  const Vector share = splat(1 / static_cast<float>(gradient.rows));
  for (std::size_t j = 0; j < gradient.columns; j += lanes) {
    const Vector mean = load(layer.statistics[0] + j);
    const Vector inverse = inverse_deviation(load(layer.statistics[1] + j));
    Vector sum = zero();
    Vector projection = zero();
    for (std::size_t i = 0; i < gradient.rows; ++i) {
      sum += load(gradient[i] + j);
      projection = hn::MulAdd(load(gradient[i] + j), (load(layer.input[i] + j) - mean) * inverse, projection);
    }
    store(projection + load(gain_gradient + j), gain_gradient + j);
    store(sum + load(bias_gradient + j), bias_gradient + j);
    const Vector scale = inverse * load(layer.gain + j);
    const Vector derivative = projection * share * inverse;
    for (std::size_t i = 0; i < gradient.rows; ++i) {
      const Vector inner =
          hn::NegMulAdd(load(layer.input[i] + j) - mean, derivative, load(gradient[i] + j) - sum * share);
      store(hn::MulAdd(inner, scale, load(input_gradient[i] + j)), input_gradient[i] + j);
    }
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(batch_norm);
HWY_EXPORT(batch_norm_backward);

void batch_norm(const BatchNorm& layer, const float* bias, Activation activation, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(batch_norm)(layer, bias, activation, out);
}

void batch_norm_backward(const BatchNorm& layer, ConstMatrixView gradient, MatrixView input_gradient,
                         float* gain_gradient, float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(batch_norm_backward)(layer, gradient, input_gradient, gain_gradient, bias_gradient);
}

}  // namespace rollick::kernels
#endif
