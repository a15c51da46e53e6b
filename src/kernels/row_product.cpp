#include "kernels/row_product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/row_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

constexpr std::size_t stretch_inputs = 512;
constexpr std::size_t most_sums = 8;
constexpr hn::RebindToSigned<Tag> whole_tag;

/// The inputs of one stretch that are not zero.
struct Nonzeros {
  std::int32_t places[stretch_inputs + lanes];
  std::size_t count;
  bool is_first;
};

HWY_INLINE void find_places(std::span<const float> input, std::size_t first, Nonzeros& found) {
  const std::size_t end = std::min(input.size(), first + stretch_inputs);
  auto places = hn::Iota(whole_tag, static_cast<std::int32_t>(first));
  std::size_t count = 0;
  for (std::size_t k = first; k < end; k += lanes, places += hn::Set(whole_tag, static_cast<std::int32_t>(lanes))) {
    const auto wanted = hn::AndNot(load(&input[k]) == zero(), hn::FirstN(tag, std::min(lanes, end - k)));
    hn::StoreU(hn::Compress(places, hn::RebindMask(whole_tag, wanted)), whole_tag, found.places + count);
    count += hn::CountTrue(tag, wanted);
  }
  found.count = count;
  found.is_first = first == 0;
}

HWY_INLINE Vector load_widened(const float* from) { return load(from); }

HWY_INLINE Vector load_widened(const Half* from) {
  return hn::PromoteTo(tag,
                       hn::LoadU(hn::Rebind<hwy::float16_t, Tag>(), reinterpret_cast<const hwy::float16_t*>(from)));
}

HWY_INLINE Vector load_widened(const std::int8_t* from) {
  return hn::ConvertTo(tag, hn::PromoteTo(whole_tag, hn::LoadU(hn::Rebind<std::int8_t, Tag>(), from)));
}

template <typename Weight, std::size_t Vectors>
HWY_NOINLINE void add_rows(const RowProduct& product, const Weight* weights, const Nonzeros& found,
                           std::size_t column) {
  const std::size_t stride = padded(product.out.size());
  const float* input = product.input.data();
  float* out = product.out.data() + column;
  Vector sums[Vectors];
  ROLLICK_UNROLL
  for (std::size_t v = 0; v < Vectors; ++v) sums[v] = found.is_first ? zero() : load(out + v * lanes);
  for (std::size_t i = 0; i < found.count; ++i) {
    const auto k = static_cast<std::size_t>(found.places[i]);
    const Vector factor = splat(input[k]);
    const Weight* row = weights + k * stride + column;
    ROLLICK_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) sums[v] = hn::MulAdd(factor, load_widened(row + v * lanes), sums[v]);
  }
  ROLLICK_UNROLL
  for (std::size_t v = 0; v < Vectors; ++v) store(sums[v], out + v * lanes);
}

/// The passes over the columns are of near-equal width, since a narrow one waits on its own sums.
template <typename Weight>
void in_passes(const RowProduct& product, const Weight* weights, const Nonzeros& found) {
  static constexpr void (*by_width[most_sums])(const RowProduct&, const Weight*, const Nonzeros&, std::size_t) = {
      add_rows<Weight, 1>, add_rows<Weight, 2>, add_rows<Weight, 3>, add_rows<Weight, 4>,
      add_rows<Weight, 5>, add_rows<Weight, 6>, add_rows<Weight, 7>, add_rows<Weight, 8>};
  const std::size_t vectors = (product.out.size() + lanes - 1) / lanes;
  for (std::size_t done = 0; done < vectors;) {
    const std::size_t left = vectors - done;
    const std::size_t width = left <= most_sums ? left : std::min(most_sums, (left + 1) / 2);
    by_width[width - 1](product, weights, found, done * lanes);
    done += width;
  }
}

void multiply_row(const RowProduct& product) {
  Nonzeros found;
  for (std::size_t first = 0; first < product.input.size(); first += stretch_inputs) {
    find_places(product.input, first, found);
    std::visit([&](const auto* weights) { in_passes(product, weights, found); }, product.weights);
  }
  for (std::size_t j = 0; j < product.out.size(); j += lanes) {
    const Vector scale = product.scales != nullptr ? load(product.scales + j) : splat(1);
    store(activated(product.activation, hn::MulAdd(load(&product.out[j]), scale, load(product.bias + j))),
          &product.out[j]);
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(multiply_row);

void multiply_row(const RowProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_row)(product); }

}  // namespace rollick::kernels
#endif
