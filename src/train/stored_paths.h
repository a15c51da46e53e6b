#pragma once

// How a run's config names files, so that the run can move with its project, or alone.

#include <string>
#include <vector>

#include "train/setup.h"

namespace rollick {

/// The line of a config that says where the config was written.
std::string first_folder_line(const Path& folder);

/// The setup's options as TOML for a file in `folder`. Paths are relative to it where they share a folder with it, and
/// then `first_folder_line` comes first.
std::string options_stored_in(const Setup& setup, const Path& folder);

/// An env's full name, as a file in `folder` has it.
std::string env_name_stored_in(const std::string& name, const Path& folder);

/// Tells settings that their file, which was written in `first_folder`, is now in `folder`, and finds the envs that
/// they name.
void relocate(std::vector<Setting>& settings, const Path& first_folder, const Path& folder);

/// The same for an env's full name.
std::string relocated_env(const std::string& name, const Path& first_folder, const Path& folder);

/// A policy names its env's files as they were when it was written. Its run's config knows where they are now.
void follow_moved_files(Policy& policy, const std::vector<Setting>& run_config);

/// Whether two values of an option differ only in the paths to files.
bool differ_only_in_paths(const Setting& first, const Setting& second);

/// Throws InputError, which says how to go on, if a file that the env of this run needs is not there.
void check_files_exist(const Setup& setup, const Path& run);

}  // namespace rollick
