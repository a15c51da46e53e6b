#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "rollick/spaces.h"

namespace rollick {

struct PlanesGuess {
  bool last;
  bool is_clear;
};

/// Which end of three axes counts the planes. The other two axes are the sides of a board or an image.
PlanesGuess guess_planes(std::span<const std::size_t> shape);

/// A field's numbers as [frames, height, length, channels]. Planes that come first are frames of one channel.
struct ImageLayout {
  std::size_t frames = 1;
  std::size_t height = 1;
  std::size_t length = 1;
  std::size_t channels = 1;
  std::size_t first_side = 0;  ///< The axis of the field's shape that is the height.
  PlanesGuess guess{false, true};

  std::size_t planes() const { return frames * channels; }
};

/// Nothing unless the field has from two to four axes. `planes_last` overrules the guess.
std::optional<ImageLayout> layout_of(const Field& field, std::optional<bool> planes_last = {});

inline constexpr std::size_t least_byte_side = 16;
inline constexpr std::size_t least_image_numbers = least_byte_side * least_byte_side;

/// Whether it is larger than a board, so that its network is convolutional by default. Two axes of real numbers are
/// more likely a table.
bool is_image(const Field& field);
bool has_image(const std::vector<Field>& fields);

}  // namespace rollick
