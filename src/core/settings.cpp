#include "core/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

// Some malformed input, such as "[!]", breaks an assertion of toml++ just before it is reported as an error. With
// NDEBUG the assertions would become assumptions for the optimiser.
#undef NDEBUG
#define TOML_ASSERT(expression) static_assert(true)
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::uint64_t max_file_bytes = 1'000'000;
constexpr std::ptrdiff_t max_dots_in_line = 1000;

std::string unquoted(std::string_view text) {
  text = trimmed(text);
  const bool has_quotes = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return std::string(has_quotes ? text.substr(1, text.size() - 2) : text);
}

std::string text_of(const toml::node& node, const Setting& setting) {
  if (const auto* value = node.as_string()) return value->get();
  if (const auto* value = node.as_integer()) return std::to_string(value->get());
  if (const auto* value = node.as_floating_point()) return fmt::format("{}", value->get());
  if (const auto* value = node.as_boolean()) return value->get() ? "true" : "false";
  throw InputError(setting.at(
      fmt::format("{} takes a number, a string, true or false, or a plain list of them", in_quotes(setting.name))));
}

using NumberedSettings = std::vector<std::pair<std::size_t, Setting>>;

void flatten(const toml::table& table, const std::string& prefix, const std::string& source, NumberedSettings& out) {
  for (const auto& [key, node] : table) {
    const std::size_t line = key.source().begin.line;
    Setting setting{prefix + std::string(key.str()), {}, node.is_array(), fmt::format("{}:{}", source, line)};
    if (const toml::table* inner = node.as_table()) {
      flatten(*inner, setting.name + ".", source, out);
      continue;
    }
    if (const toml::array* list = node.as_array()) {
      for (const toml::node& item : *list) setting.items.push_back(text_of(item, setting));
    } else {
      setting.items.push_back(text_of(node, setting));
    }
    out.emplace_back(line, std::move(setting));
  }
}

/// toml++ bounds the nesting of values but not of dotted keys, and it walks both by recursion.
void check_nesting(std::string_view text, const std::string& source) {
  std::size_t line = 1;
  std::ptrdiff_t dots = 0;
  for (const char letter : text) {
    if (letter == '\n') {
      ++line;
      dots = 0;
    } else if (letter == '.' && ++dots > max_dots_in_line) {
      throw InputError(fmt::format("{}:{}: a line may hold at most {} dots", source, line, max_dots_in_line));
    }
  }
}

}  // namespace

std::string Setting::at(std::string_view message) const {
  return where.empty() ? std::string(message) : fmt::format("{}: {}", where, message);
}

Setting parse_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || trimmed(text.substr(0, equals)).empty()) {
    throw InputError(fmt::format("expected key=value, such as ppo.envs=64, but got {}", in_quotes(text)));
  }
  Setting setting{std::string(trimmed(text.substr(0, equals))), {}, false, {}};
  std::string_view value = trimmed(text.substr(equals + 1));
  setting.is_list = value.starts_with('[') && value.ends_with(']');
  if (!setting.is_list) {
    setting.items.push_back(unquoted(value));
    return setting;
  }
  value = value.substr(1, value.size() - 2);
  while (!trimmed(value).empty()) {
    const std::size_t comma = std::min(value.find(','), value.size());
    setting.items.push_back(unquoted(value.substr(0, comma)));
    value.remove_prefix(std::min(comma + 1, value.size()));
  }
  return setting;
}

std::vector<Setting> parse_toml(std::string_view text, const std::string& source) {
  text = utf8_content(text, source);
  check_nesting(text, source);
  NumberedSettings numbered;
  try {
    flatten(toml::parse(text), "", source, numbered);
  } catch (const toml::parse_error& error) {
    const toml::source_position place = error.source().begin;
    throw InputError(fmt::format("{}:{}:{}: {}", source, place.line, place.column, on_one_line(error.description())));
  }
  std::stable_sort(numbered.begin(), numbered.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Setting> settings;
  for (auto& [line, setting] : numbered) settings.push_back(std::move(setting));
  return settings;
}

std::vector<Setting> read_toml(const Path& path) {
  std::vector<Setting> settings = parse_toml(read_file(path, max_file_bytes), path.string());
  for (Setting& setting : settings) setting.folder = path.parent_path();
  return settings;
}

std::string toml_string(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return fmt::format("\"{}\"", on_one_line(escaped));
}

}  // namespace rollick
