#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "envs/env_source.h"

namespace rollick {

struct EnvEntry {
  /// A special env needs data or a module, so its spaces are not known until it is built.
  enum class Kind { env, game, special };

  std::string name;
  std::function<std::unique_ptr<EnvBuilder>()> make_builder;
  Kind kind = Kind::env;
  std::string note{};  ///< What `rollick list` says of a special env.
};

EnvEntry game_entry(const Rules& rules);

/// Throws InputError if the name is taken or is not a plain word.
void register_entry(EnvEntry added);

/// Each list is in the order of registration.
std::vector<std::string> env_names();
std::vector<std::string> game_names();
std::vector<std::string> env_and_game_names();  ///< Includes the special envs.
std::vector<std::string> special_env_notes();

/// The name that runs store for an ENV argument: a plug-in's path becomes absolute.
std::string full_env_name(const std::string& name);

/// The file in a full name, or nothing if the env is not a plug-in or a Python file.
std::optional<Path> env_file(const std::string& name);

/// The name with another path to its file.
std::string with_env_file(const std::string& name, const Path& file);

/// The last part of a name, without the module or folder, and fit to be part of a folder's name.
std::string short_env_name(const std::string& name);

/// A registered env, a plug-in or a gym: env. It loads no code yet. Throws InputError for an unknown name.
EnvChoice choose_env(const std::string& name);

/// A registered env or a plug-in, built with its default options. Throws InputError.
EnvSource find_env(const std::string& name);

}  // namespace rollick
