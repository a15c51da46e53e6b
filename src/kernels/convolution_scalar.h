#pragma once

// One grid at a time, from the window itself and with no ConvolutionIndex.

#include "kernels/convolution.h"

namespace rollick::kernels::scalar {

/// Calls `visit(input, output, tap)` for each tap that falls inside the grid. A convolution adds the input's channels
/// times the tap's weights to the output's, its gradients run along the same links, and pooling takes their largest.
template <typename Visit>
void for_each_link(std::size_t height, std::size_t length, const Window& window, const Visit& visit) {
  for (std::size_t input = 0; input < height * length; ++input) {
    for (std::size_t tap = 0; tap < window.size * window.size; ++tap) {
      for (std::size_t y = 0; y < window.places(height); ++y) {
        for (std::size_t x = 0; x < window.places(length); ++x) {
          if (y * window.stride + tap / window.size * window.dilation == input / length + window.padding &&
              x * window.stride + tap % window.size * window.dilation == input % length + window.padding)
            visit(input, y * window.places(length) + x, tap);
        }
      }
    }
  }
}

}  // namespace rollick::kernels::scalar
