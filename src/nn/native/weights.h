#pragma once

#include <span>
#include <vector>

#include "core/matrix.h"
#include "core/thread_pool.h"
#include "kernels/low_matmul.h"
#include "nn/native/native.h"
#include "nn/network_spec.h"
#include "nn/precision.h"

namespace rollick::native {

/// Whether the layer is a grid of few planes that only convolutions read. It then has no value of its own: they widen
/// it from the input into tight rows, a few grids at a time.
bool is_streamed(const NetworkSpec& spec, std::size_t index);

/// A network's parameters as the kernels want them. In this *packed* order each row is padded with zeros, and a thin
/// layer's weights are transposed. Gradients and Adam's moments are kept packed too, and their padding stays zero.
class Weights {
 public:
  /// Where one layer's parameters are in a packed array.
  struct Place {
    bool thin = false;  ///< The weights are [width, inputs], for `thin_matmul`.
    std::size_t weight = 0;
    std::size_t rows = 0;
    std::size_t columns = 0;
    std::size_t bias = 0;
    std::size_t statistics = 0;  ///< A BatchNorm's means, variances, and one more vector. See `trained`.
    std::size_t owner = 0;       ///< The first layer of this name.

    template <typename T>
    View<T> weights_in(T* packed) const {
      return {packed + weight, rows, columns, padded(columns)};
    }
  };

  Weights(NetworkSpec spec, std::span<const float> flat, Products products = {});

  const NetworkSpec& spec() const { return spec_; }
  const Place& place(std::size_t layer) const { return places_[layer]; }
  std::span<float> values() { return values_; }
  std::span<const float> values() const { return values_; }

  /// The floats that have a gradient. BatchNorms' running statistics follow them. In that part, a gradient array holds
  /// the sums of each group's statistics, and the number of groups.
  std::size_t trained() const { return trained_; }

  /// The floats up to the last that a gradient can reach. Target copies come after them.
  std::size_t reached() const { return reached_; }

  /// The place of some whole parameters, given their place in flat order.
  Range packed_range(Range flat) const;

  /// Moves the running statistics by `share` of the way to the means of those sums.
  void follow_statistics(std::span<const float> gradient, float share);

  void pack(std::span<const float> flat, std::span<float> packed) const;
  std::vector<float> unpack(std::span<const float> packed) const;

  /// A layer's weights as [width, inputs], tap by tap, which carry its gradient back. Valid after `refresh`.
  ConstMatrixView transposed(std::size_t layer) const;

  /// The weights and their transpose, of a layer whose products are in low precision. Null for any other layer.
  struct Low {
    kernels::LowMatrix forward;
    kernels::LowMatrix backward;
  };
  const Low* low(std::size_t layer) const { return is_low_[layer] ? &low_[places_[layer].owner] : nullptr; }

  /// Brings all copies of the values up to date.
  void refresh(ThreadPool& threads, bool may_share);

  /// Keeps a copy of the matrices in fewer bits, for `multiply_row`. Their values are already rounded, and never
  /// change.
  void keep_narrow(Precision precision);

  /// The product and bias of a layer that is not thin, for one row. `input` needs a Matrix's slack, and `out` is
  /// padded.
  void multiply_row(std::size_t layer, std::span<const float> input, std::span<float> out) const;

  /// Null, unless `keep_narrow` kept the layer's weights for `multiply_row_by_int8`.
  const kernels::LowMatrix* int8_weights(std::size_t layer) const {
    const kernels::LowMatrix& kept = narrow_[places_[layer].owner].for_dots;
    return kept.words.empty() ? nullptr : &kept;
  }

  std::size_t bytes() const;

 private:
  struct Narrow {
    Buffer<Half> halves;
    Buffer<std::int8_t> values;
    Buffer<float> scales;
    kernels::LowMatrix for_dots;  ///< In place of those two, where the machine multiplies int8 itself.
  };

  /// Which copies of one layer's weights are kept.
  struct Copies {
    std::size_t owner;
    bool transposed = false;
    bool low = false;
  };

  void plan_copies();
  void refresh_forward(const Copies& copies);
  void refresh_backward(const Copies& copies);

  template <typename T>
  View<T> packed_view(const Parameter& parameter, T* packed) const;

  NetworkSpec spec_;
  std::vector<Parameter> parameters_;
  std::vector<Place> places_;
  Buffer<float> values_;
  std::size_t trained_ = 0;
  std::size_t reached_ = 0;
  Products products_;
  std::vector<bool> is_low_;
  std::vector<Copies> copies_;
  std::vector<Matrix> transposes_;  ///< This and the rest are by owner.
  std::vector<Low> low_;
  std::vector<Narrow> narrow_;
};

}  // namespace rollick::native
