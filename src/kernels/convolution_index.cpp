#include "kernels/convolution_index.h"

namespace rollick::kernels {

ConvolutionIndex::ConvolutionIndex(std::size_t height, std::size_t length, const Window& window)
    : inputs(height * length), outputs(window.places(height) * window.places(length)) {
  constexpr std::size_t run = 8;
  const std::size_t taps = window.size * window.size;
  const auto pair = [](std::size_t first, std::size_t second) {
    return Pair{static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(second)};
  };
  std::vector<std::vector<Pair>> by_output(outputs);
  std::vector<std::vector<Pair>> by_input(inputs);
  std::vector<std::vector<Pair>> by_tap((outputs + run - 1) / run * taps);
  for (std::size_t output = 0; output < outputs; ++output) {
    for (std::size_t tap = 0; tap < taps; ++tap) {
      // Before the first cell, these wrap round to beyond the last.
      const std::size_t y =
          output / window.places(length) * window.stride + tap / window.size * window.dilation - window.padding;
      const std::size_t x =
          output % window.places(length) * window.stride + tap % window.size * window.dilation - window.padding;
      if (y >= height || x >= length) continue;
      by_output[output].push_back(pair(y * length + x, tap));
      by_input[y * length + x].push_back(pair(output, tap));
      by_tap[output / run * taps + tap].push_back(pair(y * length + x, output));
    }
  }
  const auto enter = [this](const std::vector<std::vector<Pair>>& lists, std::size_t targets, std::vector<Sum>& sums) {
    for (std::size_t i = 0; i < lists.size(); ++i) {
      sums.push_back({i % targets, {pairs.size(), lists[i].size()}});
      pairs.insert(pairs.end(), lists[i].begin(), lists[i].end());
    }
  };
  enter(by_output, outputs, to_outputs);
  enter(by_input, inputs, to_inputs);
  enter(by_tap, taps, to_taps);
}

}  // namespace rollick::kernels
