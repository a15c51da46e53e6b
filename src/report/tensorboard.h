#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/os/files.h"
#include "learn/learner.h"

namespace rollick {

/// CRC-32C, which guards each record.
std::uint32_t crc32c(std::string_view bytes);

/// Opens the folder's one event file, or starts it, with only its whole records up to `last_step`. Throws Error.
AppendFile open_event_file(const Path& folder, std::int64_t last_step);

/// Appends the record of one event, with each metric that is finite.
void append_event(std::string& bytes, std::int64_t step, const Metrics& metrics);

}  // namespace rollick
