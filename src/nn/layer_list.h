#pragma once

// The text form of network.layers.

#include <cstdint>
#include <string>
#include <vector>

namespace rollick {

/// One item of the list, such as "conv(32, stride=2)", with its defaults filled in.
struct ListedLayer {
  enum class Kind {
    dense,
    conv,
    residual,
    multiscale,
    max_pool,
    transformer,
    layer_norm,
    flatten,
    max,
    mean,
    attention_pool,
    gru,
    relu,
    impala,
    downsample
  };

  Kind kind = Kind::dense;
  std::string text{};
  std::size_t width = 0;
  std::size_t size = 0;
  std::size_t stride = 0;
  std::size_t dilation = 0;
  std::size_t heads = 0;
  std::size_t padding = usual_padding;

  /// For a convolution, what keeps the grid's size with an odd window; for pooling, none.
  static constexpr std::size_t usual_padding = SIZE_MAX;

  /// Throws InputError.
  static ListedLayer parse(const std::string& text);

  bool slides() const {
    return kind == Kind::conv || kind == Kind::residual || kind == Kind::multiscale || kind == Kind::max_pool ||
           kind == Kind::impala || kind == Kind::downsample;
  }

  /// Whether it makes one row of a grid or of entities.
  bool gathers() const {
    return kind == Kind::flatten || kind == Kind::max || kind == Kind::mean || kind == Kind::attention_pool;
  }

  [[noreturn]] void refuse(const std::string& problem) const;
};

/// The smallest side that the architecture "nature" fits.
inline constexpr std::size_t least_nature_side = 36;

std::vector<std::string> architecture_names();

/// The list that a name stands for. A `width` of 0 is the architecture's own.
std::vector<std::string> architecture_layers(const std::string& name, std::size_t width, std::size_t blocks);

}  // namespace rollick
