#pragma once

#include <cstdint>
#include <string_view>

namespace rollick {

/// XXH3. Stored files depend on it.
std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace rollick
