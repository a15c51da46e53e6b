#pragma once

#include <cstdint>
#include <optional>

#include "core/archive.h"

namespace rollick {

inline constexpr Format checkpoint_format{"rollick-checkpoint", 2};

/// Writes step-N.safetensors into `folder`, with its replay's new segments. Only then does it remove all but the
/// newest three, and the segments that those do not need. Throws Error.
void write_checkpoint(const Path& folder, std::int64_t steps, Archive archive);

/// The newest checkpoint that is whole, or nothing if there are none. Newer, damaged ones get a notice and are renamed
/// to *.damaged. Throws InputError, and renames nothing, if all are damaged or one is from a later release.
std::optional<Archive> read_newest_checkpoint(const Path& folder);

}  // namespace rollick
