// Each pass of one convolution, as a tile runs it. bench/torch_convolutions.py has the same layers in PyTorch.

#include <fmt/format.h>

#include "kernels/convolution.h"
#include "micro.h"

namespace rollick::micro {
namespace {

struct ConvolutionCase {
  const char* name;
  std::size_t height;
  std::size_t length;
  std::size_t inputs;
  std::size_t outputs;
  kernels::Window window;
  bool reads_bytes = false;  ///< Planes of them, which it widens a grid at a time.
};

enum class WindowPass { forward, input, weights };

void convolution_pass(benchmark::State& state, const ConvolutionCase& layer, std::size_t grids, WindowPass pass,
                      bool in_bf16) {
  Random random;
  const kernels::ConvolutionIndex index(layer.height, layer.length, layer.window);
  const std::size_t cells = index.forward.sources;
  const std::size_t taps = layer.window.size * layer.window.size;
  const std::vector<std::uint8_t> bytes(layer.reads_bytes ? grids * cells * layer.inputs : 0, 7);
  Matrix input = layer.reads_bytes ? Matrix(cells, layer.inputs, Matrix::Rows::tight)
                                   : uniform_matrix(grids * cells, layer.inputs, random);
  Matrix output = uniform_matrix(grids * index.forward.targets, layer.outputs, random);
  Matrix weights = pass == WindowPass::input ? uniform_matrix(taps * layer.outputs, layer.inputs, random)
                                             : uniform_matrix(taps * layer.inputs, layer.outputs, random);
  const Matrix bias(1, layer.outputs);
  kernels::LowMatrix low;
  Buffer<std::uint32_t> scratch;
  kernels::pack_low(weights, kernels::LowPrecision::bf16, low);
  const auto run_on = [&](MatrixView out) {
    if (pass == WindowPass::weights)
      return in_bf16 ? kernels::low_add_tap_gradients(index, input, out, weights, scratch)
                     : kernels::add_tap_gradients(index, input, out, weights);
    const bool back = pass == WindowPass::input;
    const kernels::Product product{
        .a = back ? out : input.view(), .b = weights, .c = back ? input.view() : out, .bias = back ? nullptr : bias[0]};
    const kernels::ConvolutionIndex::Direction& direction = back ? index.backward : index.forward;
    in_bf16 ? kernels::low_convolve(direction, product, low, scratch) : kernels::convolve(direction, product);
  };
  const std::size_t links = layer.window.links(layer.height) * layer.window.links(layer.length);
  measure(state, "flop", 2 * grids * links * layer.inputs * layer.outputs, [&] {
    if (!layer.reads_bytes) return run_on(output);
    for (std::size_t grid = 0; grid < grids; ++grid) {
      kernels::widen_grid({&bytes[grid * cells * layer.inputs], true, layer.inputs, 1}, input);
      run_on(output.view().row_range({grid * index.forward.targets, index.forward.targets}));
    }
  });
}

}  // namespace

void register_convolutions() {
  constexpr kernels::Window same{3, 1, 1, 1};
  for (const ConvolutionCase& layer :
       {ConvolutionCase{"nature-1", 84, 84, 4, 32, {8, 4}, true}, ConvolutionCase{"nature-2", 20, 20, 32, 64, {4, 2}},
        ConvolutionCase{"nature-3", 9, 9, 64, 64, {3}}, ConvolutionCase{"board-6x7", 6, 7, 32, 32, same},
        ConvolutionCase{"board-9x9", 9, 9, 64, 64, same}, ConvolutionCase{"board-19x19", 19, 19, 128, 128, same}}) {
    for (const std::size_t grids : {1U, 64U, 1024U}) {
      for (const auto& [name, pass] : {std::pair{"forward", WindowPass::forward},
                                       {"input", WindowPass::input},
                                       {"weights", WindowPass::weights}}) {
        if (layer.reads_bytes && pass == WindowPass::input) continue;
        const std::string label = fmt::format("convolution/{}/{}/{}", layer.name, grids, name);
        enrol(label + "/fp32", convolution_pass, layer, grids, pass, false);
        if (kernels::has_instructions(kernels::LowPrecision::bf16))
          enrol(label + "/bf16", convolution_pass, layer, grids, pass, true);
      }
    }
  }
}

}  // namespace rollick::micro
