#pragma once

#include <span>

#include "core/thread_pool.h"
#include "search/tree.h"

namespace rollick {

/// Runs a tree that has been started, until `options.seconds` have passed or it has made `options.simulations`. With
/// several models, as many of `threads` share the tree: they take turns to choose leaves, and evaluate them at the same
/// time. The first model is the one that knows the root.
void search_in_time(Tree& tree, std::span<Model* const> models, const SearchOptions& options, ThreadPool& threads);

}  // namespace rollick
