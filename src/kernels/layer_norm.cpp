#include "kernels/layer_norm.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

void layer_norm(const LayerNorm& layer, const float* bias, Activation activation, MatrixView out) {
  const std::size_t width = out.columns;
  for (std::size_t i = 0; i < out.rows; ++i) {
    const float* input = layer.input[i];
    Vector sum = zero();
    for (std::size_t j = 0; j < width; j += lanes) sum += load(input + j);
    const float mean = sum_of(sum) / static_cast<float>(width);
    Vector squares = zero();
    for (std::size_t j = 0; j < width; j += lanes) {
      const Vector centred = first_lanes(load(input + j) - splat(mean), width - j);
      squares = hn::MulAdd(centred, centred, squares);
    }
    const float scale = 1 / std::sqrt(sum_of(squares) / static_cast<float>(width) + layer_norm_epsilon);
    layer.statistics[i][0] = mean;
    layer.statistics[i][1] = scale;
    for (std::size_t j = 0; j < width; j += lanes) {
      const Vector standard = (load(input + j) - splat(mean)) * splat(scale);
      store(activated(activation, hn::MulAdd(standard, load(layer.gain + j), load(bias + j))), out[i] + j);
    }
  }
}

void layer_norm_backward(const LayerNorm& layer, ConstMatrixView gradient, MatrixView input_gradient,
                         float* gain_gradient, float* bias_gradient) {
  const std::size_t width = gradient.columns;
  for (std::size_t i = 0; i < gradient.rows; ++i) {
    const Vector mean = splat(layer.statistics[i][0]);
    const Vector scale = splat(layer.statistics[i][1]);
    Vector sum = zero();
    Vector projection = zero();
    for (std::size_t j = 0; j < width; j += lanes) {
      const Vector standard = (load(layer.input[i] + j) - mean) * scale;
      const Vector incoming = load(gradient[i] + j);
      store(hn::MulAdd(incoming, standard, load(gain_gradient + j)), gain_gradient + j);
      store(incoming + load(bias_gradient + j), bias_gradient + j);
      const Vector inner = incoming * load(layer.gain + j);
      sum += inner;
      projection = hn::MulAdd(inner, standard, projection);
    }
    const Vector mean_inner = splat(sum_of(sum) / static_cast<float>(width));
    const Vector mean_projection = splat(sum_of(projection) / static_cast<float>(width));
    for (std::size_t j = 0; j < width; j += lanes) {
      const Vector standard = (load(layer.input[i] + j) - mean) * scale;
      const Vector inner = load(gradient[i] + j) * load(layer.gain + j);
      const Vector outgoing = scale * hn::NegMulAdd(standard, mean_projection, inner - mean_inner);
      store(load(input_gradient[i] + j) + first_lanes(outgoing, width - j), input_gradient[i] + j);
    }
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(layer_norm);
HWY_EXPORT(layer_norm_backward);

void layer_norm(const LayerNorm& layer, const float* bias, Activation activation, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(layer_norm)(layer, bias, activation, out);
}

void layer_norm_backward(const LayerNorm& layer, ConstMatrixView gradient, MatrixView input_gradient,
                         float* gain_gradient, float* bias_gradient) {
  HWY_DYNAMIC_DISPATCH(layer_norm_backward)(layer, gradient, input_gradient, gain_gradient, bias_gradient);
}

}  // namespace rollick::kernels
#endif
