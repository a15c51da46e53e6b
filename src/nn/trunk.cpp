#include "nn/trunk.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

#include "core/spaces.h"
#include "rollick/error.h"

namespace rollick {

std::size_t Trunk::add_to(NetworkSpec& spec, const std::string& name, std::size_t input, std::size_t extra) const {
  if (residual_blocks > 0 && hidden.empty())
    throw InputError("network.residual_blocks takes its width from network.hidden, which is empty");
  const auto add_hidden = [&](const std::string& layer, std::size_t from, std::size_t width, std::size_t added) {
    std::size_t last =
        spec.add({LayerKind::dense, layer, {from}, width, Activation::none, std::numbers::sqrt2_v<float>});
    if (norm) last = spec.add({*norm, layer + ".norm", {last}, width});
    if (added > 0) spec.add({LayerKind::add, layer + ".sum", {last, added}, width});
    return spec.activate(activation);
  };
  std::size_t last = input;
  for (std::size_t i = 0; i < hidden.size(); ++i)
    last = add_hidden(fmt::format("{}.{}", name, i), last, hidden[i], i == 0 ? extra : 0);
  for (std::size_t i = 0; i < residual_blocks; ++i) {
    const std::string block = fmt::format("{}.block{}", name, i);
    const std::size_t inner = add_hidden(block + ".0", last, hidden.back(), 0);
    const std::size_t branch =
        spec.add({LayerKind::dense, block + ".1", {inner}, hidden.back(), Activation::none, branch_gain});
    last = spec.add({LayerKind::add, block, {last, branch}, hidden.back()});
  }
  return last;
}

std::size_t add_encoding(NetworkSpec& spec, std::size_t input, const std::vector<Field>& observation) {
  const ObservationColumns columns(observation);
  if (columns.bytes == 0) return add_encoding(spec, input, category_counts(observation), "encoded");
  const std::size_t first = spec.layers[input].first;
  const std::size_t bytes = add_flat_bytes(spec, first + columns.numbers, {0, columns.bytes});
  if (columns.numbers == 0) return bytes;
  const std::size_t numbers =
      add_encoding(spec, add_slice(spec, {first, columns.numbers}), category_counts(observation), "encoded");
  return spec.add({LayerKind::concat,
                   fmt::format("with_bytes.{}", first),
                   {numbers, bytes},
                   spec.layers[numbers].width + columns.bytes});
}

std::size_t add_flat_bytes(NetworkSpec& spec, std::size_t column, Range bytes) {
  const std::string name = fmt::format("bytes.{}.{}", column, bytes.first);
  const std::size_t cell = spec.add({.kind = LayerKind::grid,
                                     .name = name,
                                     .inputs = {0},
                                     .width = bytes.count,
                                     .first = column,
                                     .height = 1,
                                     .length = 1,
                                     .planes_last = true,
                                     .reads_bytes = true,
                                     .first_byte = bytes.first});
  return spec.add({LayerKind::flatten, name + ".flat", {cell}, bytes.count});
}

std::size_t add_encoding(NetworkSpec& spec, std::size_t input, const std::vector<std::size_t>& categories,
                         const std::string& name) {
  if (std::all_of(categories.begin(), categories.end(), [](std::size_t count) { return count == 0; })) return input;
  return spec.add({.kind = LayerKind::one_hot,
                   .name = name,
                   .inputs = {input},
                   .width = encoded_width(categories),
                   .categories = categories});
}

std::size_t add_slice(NetworkSpec& spec, Range columns) {
  return spec.add({.kind = LayerKind::slice,
                   .name = fmt::format("columns.{}", columns.first),
                   .inputs = {0},
                   .width = columns.count,
                   .first = columns.first});
}

}  // namespace rollick
