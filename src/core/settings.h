#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/os/files.h"

namespace rollick {

/// One value for one option, still as text: the option's declaration decides how to read it.
struct Setting {
  std::string name;
  std::vector<std::string> items;  ///< Exactly one, unless `is_list`.
  bool is_list = false;
  std::string where;      ///< Such as "config.toml:12"; empty for the command line.
  Path folder{};          ///< What a path in it is relative to.
  std::string literal{};  ///< The value as TOML, with its type, for an option that is passed on unread.
  Path first_folder{};    ///< Where `folder` was when rollick wrote the file; empty for a file of the user's.

  /// What a path in it leads to, as an absolute path. In a file that has moved, a path moves along if it then leads to
  /// something.
  Path path_to(const std::string& path) const;

  /// `message`, with the place in front of it.
  std::string at(std::string_view message) const;
};

/// Reads "key=value" or "key=[a, b]". Quotes around a value are optional. Throws InputError.
Setting parse_assignment(std::string_view text);

/// The keys of a TOML document in the order written, with tables flattened to dotted names. Throws InputError.
std::vector<Setting> parse_toml(std::string_view text, const std::string& source);
std::vector<Setting> read_toml(const Path& path);

/// Throws InputError if TOML text nests deeper than the limit. `source` is empty for the command line.
void check_nesting(std::string_view text, const std::string& source);

/// An absolute path with no link in it, for a folder that need not exist.
Path real_folder(const Path& folder);

/// `text` as a TOML string.
std::string toml_string(std::string_view text);

/// The last setting of that name, or null.
const Setting* find_setting(const std::vector<Setting>& settings, std::string_view name);

}  // namespace rollick
