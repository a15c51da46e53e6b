#include "train/image_limit.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/images.h"
#include "core/spaces.h"
#include "core/text.h"
#include "envs/no_env.h"

namespace rollick {
namespace {

std::size_t longest_side(const std::vector<Field>& fields) {
  std::size_t longest = 0;
  for (const Field& field : fields) {
    if (const auto image = layout_of(field); image && is_image(field))
      longest = std::max({longest, image->height, image->length});
  }
  return longest;
}

/// Each image keeps its proportions, and has no side longer than `side`.
EnvInfo with_images_within(EnvInfo env, std::size_t side) {
  for (Field& field : env.spec.observation) {
    const std::optional<ImageLayout> image = layout_of(field);
    if (!image || !is_image(field)) continue;
    const std::size_t longest = std::max({side, image->height, image->length});
    std::vector<int> shape = field.shape;
    shape[image->first_side] = static_cast<int>(std::max<std::size_t>(image->height * side / longest, 1));
    shape[image->first_side + 1] = static_cast<int>(std::max<std::size_t>(image->length * side / longest, 1));
    field = field.type == Field::Type::byte ? Field::bytes(field.name, shape)
                                            : Field::array(field.name, shape, field.low[0], field.high[0]);
  }
  return env;
}

}  // namespace

bool has_huge_image(const EnvInfo& env) {
  constexpr std::size_t most_side = 1024;
  return longest_side(env.spec.observation) > most_side;
}

std::string advice_to_shrink(const EnvInfo& env, const std::function<bool(const EnvSource&)>& fits) {
  constexpr std::size_t least_side = 36;
  constexpr std::size_t most_side = 4096;
  const std::vector<Field>& fields = env.spec.observation;
  // Memory does not grow steadily with the size, since a larger image may get one more stride.
  for (std::size_t side = std::min(longest_side(fields) * 7 / 8, most_side); side >= least_side; side = side * 7 / 8) {
    const EnvInfo smaller = with_images_within(env, side);
    if (!has_image(smaller.spec.observation) || !fits(stand_in_for(smaller))) continue;
    std::vector<std::string> changes;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].shape == smaller.spec.observation[i].shape) continue;
      changes.push_back(fmt::format("{} to {}", describe({fields[i]}), describe({smaller.spec.observation[i]})));
    }
    return fmt::format("shrink {}, which fits", joined(changes, " and "));
  }
  return {};
}

}  // namespace rollick
