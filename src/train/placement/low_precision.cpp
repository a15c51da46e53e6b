#include "train/placement/low_precision.h"

#include <algorithm>
#include <cmath>

#include "core/os/system.h"
#include "kernels/low_matmul.h"
#include "nn/native/native.h"
#include "nn/native/tile.h"

namespace rollick {
namespace {

constexpr std::size_t timed_width = 256;

// One fixed product is timed, and not the network's own, because the answer must not change from run to run: for a
// narrow layer the two times can be close, but for this one they are far apart on all hardware that we know.
bool is_faster_here(kernels::LowPrecision precision) {
  constexpr int rounds = 8;
  constexpr double clearly_faster = 1.25;
  Matrix a(native::tile_rows, timed_width);
  const Matrix b(timed_width, timed_width);
  Matrix c(a.rows(), timed_width);
  const kernels::Product product{.a = a, .b = b, .c = c};
  kernels::LowMatrix low;
  Buffer<std::uint32_t> scratch;
  kernels::pack_low(b, precision, low);
  double exact_seconds = INFINITY;
  double low_seconds = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    const Stopwatch watch;
    kernels::matmul(product);
    const double between = watch.seconds();
    kernels::low_matmul(product, low, scratch);
    low_seconds = std::min(low_seconds, watch.seconds() - between);
    exact_seconds = std::min(exact_seconds, between);
  }
  return exact_seconds > clearly_faster * low_seconds;
}

}  // namespace

bool pays_for(const NetworkSpec& network, kernels::LowPrecision precision) {
  if (!kernels::has_instructions(precision)) return false;
  // In a smaller layer, rounding its inputs costs what the product saves.
  const std::size_t least_side = kernels::dot_unit(precision).name == "AMX" ? 64 : 128;
  double flop = 0;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if (!native::takes_low_precision(network, i, precision)) continue;
    const Layer& layer = network.layers[i];
    const std::size_t depth = layer.window.size * layer.window.size * network.layers[layer.inputs[0]].width;
    if (layer.width * depth >= least_side * least_side)
      flop += layer.kind == LayerKind::convolution ? network.forward_flop_of(i)
                                                   : 2 * static_cast<double>(layer.width * depth);
  }
  return flop > network.forward_flop() / 4 && is_faster_here(precision);
}

}  // namespace rollick
