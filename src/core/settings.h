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

  /// `message`, with the place in front of it.
  std::string at(std::string_view message) const;
};

/// Reads "key=value" or "key=[a, b]". Quotes around a value are optional. Throws InputError.
Setting parse_assignment(std::string_view text);

/// The keys of a TOML document in the order written, with tables flattened to dotted names. Throws InputError.
std::vector<Setting> parse_toml(std::string_view text, const std::string& source);
std::vector<Setting> read_toml(const Path& path);

/// `text` as a TOML string.
std::string toml_string(std::string_view text);

}  // namespace rollick
