#include "core/images.h"

#include <algorithm>

namespace rollick {

PlanesGuess guess_planes(std::span<const std::size_t> shape) {
  constexpr std::size_t most_colors = 4;
  const auto elongation = [&shape](std::size_t first) {
    const auto [shorter, longer] = std::minmax(shape[first], shape[first + 1]);
    return static_cast<double>(longer) / static_cast<double>(shorter);
  };
  if (shape[0] == shape[2]) return {false, false};
  if (shape[0] == shape[1] || shape[1] == shape[2]) return {shape[0] == shape[1], true};
  if (shape[1] > most_colors && (shape[0] > most_colors) != (shape[2] > most_colors))
    return {shape[2] <= most_colors, true};
  return {elongation(0) < elongation(1),
          std::max(elongation(0), elongation(1)) >= 2 * std::min(elongation(0), elongation(1))};
}

std::optional<ImageLayout> layout_of(const Field& field, std::optional<bool> planes_last) {
  const std::vector<std::size_t> shape(field.shape.begin(), field.shape.end());
  if (shape.size() < 2 || shape.size() > 4) return std::nullopt;
  if (shape.size() == 2) return ImageLayout{.height = shape[0], .length = shape[1]};
  const std::span frame = std::span(shape).last(3);
  const std::size_t stacked = shape.size() == 4 ? shape[0] : 1;
  const PlanesGuess guess = guess_planes(frame);
  if (planes_last.value_or(guess.last)) return {{stacked, frame[0], frame[1], frame[2], shape.size() - 3, guess}};
  return {{stacked * frame[0], frame[1], frame[2], 1, shape.size() - 2, guess}};
}

bool is_image(const Field& field) {
  const bool is_bytes = field.type == Field::Type::byte;
  const std::size_t least_side = is_bytes ? least_byte_side : 20;  // Go's board has 19.
  const std::optional<ImageLayout> layout = layout_of(field);
  return layout && (is_bytes || (field.type == Field::Type::real && field.shape.size() > 2)) &&
         std::min(layout->height, layout->length) >= least_side;
}

bool has_image(const std::vector<Field>& fields) { return std::ranges::any_of(fields, is_image); }

}  // namespace rollick
