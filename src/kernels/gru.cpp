#include "kernels/gru.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gru.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

HWY_INLINE Vector sigmoid(Vector x) { return hn::MulAdd(tanh(x * splat(0.5F)), splat(0.5F), splat(0.5F)); }

void gru_step(const GruStep& step, ConstMatrixView input, MatrixView out) {
  const std::size_t width = out.columns;
  for (std::size_t i = 0; i < step.rows.size(); ++i) {
    for (std::size_t j = 0; j < width; j += lanes) {
      const float* x = input[step.rows[i]] + j;
      const float* h = step.recurrent[i] + j;
      const Vector reset = sigmoid(load(x) + load(h));
      const Vector update = sigmoid(load(x + width) + load(h + width));
      const Vector candidate = tanh(hn::MulAdd(reset, load(h + 2 * width), load(x + 2 * width)));
      store(reset, step.gates[i] + j);
      store(update, step.gates[i] + padded(width) + j);
      store(candidate, step.gates[i] + 2 * padded(width) + j);
      store(first_lanes(hn::MulAdd(update, load(step.previous[i] + j) - candidate, candidate), width - j),
            out[step.rows[i]] + j);
    }
  }
}

void gru_step_backward(const GruStep& step, ConstMatrixView gradient, const GruGradients& to) {
  const std::size_t width = gradient.columns;
  const Vector one = splat(1);
  for (std::size_t i = 0; i < step.rows.size(); ++i) {
    for (std::size_t j = 0; j < 3 * width; j += lanes) store(zero(), to.recurrent[i] + j);
    for (std::size_t j = 0; j < width; j += lanes) {
      const Vector incoming = load(gradient[step.rows[i]] + j);
      const Vector reset = load(step.gates[i] + j);
      const Vector update = load(step.gates[i] + padded(width) + j);
      const Vector candidate = load(step.gates[i] + 2 * padded(width) + j);
      const Vector to_candidate = times_derivative(Activation::tanh, incoming * (one - update), candidate);
      const Vector to_update = incoming * (load(step.previous[i] + j) - candidate) * update * (one - update);
      const Vector to_reset = to_candidate * load(step.recurrent[i] + 2 * width + j) * reset * (one - reset);
      float* x = to.input[step.rows[i]] + j;
      float* h = to.recurrent[i] + j;
      add_first_lanes(to_reset, width - j, x);
      add_first_lanes(to_update, width - j, x + width);
      add_first_lanes(to_candidate, width - j, x + 2 * width);
      add_first_lanes(to_reset, width - j, h);
      add_first_lanes(to_update, width - j, h + width);
      add_first_lanes(to_candidate * reset, width - j, h + 2 * width);
      store(first_lanes(incoming * update, width - j), to.previous[i] + j);
    }
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(gru_step);
HWY_EXPORT(gru_step_backward);

void gru_step(const GruStep& step, ConstMatrixView input, MatrixView out) {
  HWY_DYNAMIC_DISPATCH(gru_step)(step, input, out);
}

void gru_step_backward(const GruStep& step, ConstMatrixView gradient, const GruGradients& to) {
  HWY_DYNAMIC_DISPATCH(gru_step_backward)(step, gradient, to);
}

}  // namespace rollick::kernels
#endif
