#include "core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace rollick {

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace rollick
