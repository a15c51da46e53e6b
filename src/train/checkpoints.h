#pragma once

#include <cstdint>
#include <optional>

#include "core/archive.h"

namespace rollick {

inline constexpr Format checkpoint_format{"rollick-checkpoint", 1};

/// Writes step-N.safetensors into `folder`, and only then removes all but the newest three. Throws Error.
void write_checkpoint(const Path& folder, std::int64_t steps, const Archive& archive);

/// The newest checkpoint that is whole, or nothing if there are none. Newer, damaged ones get a notice and are renamed
/// to *.damaged. Throws InputError, and renames nothing, if all are damaged or one is from a later release.
std::optional<Archive> read_newest_checkpoint(const Path& folder);

}  // namespace rollick
