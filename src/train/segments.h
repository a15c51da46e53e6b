#pragma once

// A replay changes little between checkpoints. So its records are cut into segments, each in a file that is named
// by its hash and that all checkpoints share.

#include <set>
#include <string>

#include "core/archive.h"

namespace rollick {

/// Writes the segments that `folder` lacks, and leaves only their hashes in the archive. Returns whether there are any.
/// Throws Error.
bool write_segments(const Path& folder, Archive& archive);

/// Undoes that. Throws InputError if a segment is missing or damaged.
void read_segments(const Path& folder, Archive& archive);

/// The names of the files that an archive refers to.
std::set<std::string> segments_of(const Archive& archive);

}  // namespace rollick
