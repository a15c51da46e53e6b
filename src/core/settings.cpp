#include "core/settings.h"

#include <fmt/format.h>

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
constexpr std::size_t max_depth = 64;

std::string unquoted(std::string_view text) {
  text = trimmed(text);
  const bool has_quotes = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return std::string(has_quotes ? text.substr(1, text.size() - 2) : text);
}

std::string literal_of(const toml::node& node) {
  std::vector<std::string> parts;
  if (const auto* value = node.as_string()) return toml_string(value->get());
  if (const auto* value = node.as_integer()) return std::to_string(value->get());
  if (const auto* value = node.as_boolean()) return value->get() ? "true" : "false";
  if (const auto* value = node.as_floating_point()) {
    const std::string text = fmt::format("{}", value->get());
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& item : *list) parts.push_back(literal_of(item));
    return fmt::format("[{}]", joined(parts, ", "));
  }
  const toml::table* table = node.as_table();
  if (table == nullptr) throw InputError("no option takes a date or a time");
  for (const auto& [key, item] : *table)
    parts.push_back(fmt::format("{} = {}", toml_string(key.str()), literal_of(item)));
  return fmt::format("{{{}}}", joined(parts, ", "));
}

std::string text_of(const toml::node& node) {
  if (const auto* value = node.as_string()) return value->get();
  if (const auto* value = node.as_floating_point()) return fmt::format("{}", value->get());
  return literal_of(node);
}

/// What a value on the command line means as TOML. Text needs no quotes there, and Python's spellings count too.
/// A table with a `__type__` stands for a Python value that TOML lacks.
std::string literal_of_typed(std::string_view text, int depth = 0) {
  if (text == "True" || text == "False") return text == "True" ? "true" : "false";
  if (text == "None") return R"({__type__ = "None"})";
  if (depth < 8 && ((text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')')))) {
    std::vector<std::string> items;
    for (const std::string& item : split_at_commas(text.substr(1, text.size() - 2))) {
      if (!item.empty()) items.push_back(literal_of_typed(item, depth + 1));
    }
    const std::string list = fmt::format("[{}]", joined(items, ", "));
    return text.starts_with('[') ? list : fmt::format(R"({{__type__ = "tuple", items = {}}})", list);
  }
  const std::string line = fmt::format("value = {}", text);
  check_nesting(line, {});
  try {
    const toml::table table = toml::parse(line);
    if (table.size() == 1 && text.find('#') == std::string_view::npos) return literal_of(*table.get("value"));
  } catch (const std::runtime_error&) {
    // It is plain text.
  }
  return toml_string(unquoted(text));
}

using NumberedSettings = std::vector<std::pair<std::size_t, Setting>>;

void flatten(const toml::table& table, const std::string& prefix, const std::string& source, NumberedSettings& out) {
  for (const auto& [key, node] : table) {
    const std::size_t line = key.source().begin.line;
    Setting setting{prefix + std::string(key.str()), {}, node.is_array(), fmt::format("{}:{}", source, line)};
    if (const toml::table* inner = node.as_table(); inner != nullptr && !inner->contains("__type__")) {
      flatten(*inner, setting.name + ".", source, out);
      continue;
    }
    try {
      setting.literal = literal_of(node);
    } catch (const InputError& error) {
      throw InputError(setting.at(fmt::format("{}: {}", in_quotes(setting.name), error.what())));
    }
    if (const toml::array* list = node.as_array()) {
      for (const toml::node& item : *list) setting.items.push_back(text_of(item));
    } else {
      setting.items.push_back(text_of(node));
    }
    out.emplace_back(line, std::move(setting));
  }
}

/// The place after the string or the comment that starts at `first`.
std::size_t end_of_literal_text(std::string_view text, std::size_t first) {
  const char quote = text[first];
  if (quote == '#') return std::min(text.find('\n', first), text.size());
  const std::string triple(3, quote);
  const bool has_lines = text.substr(first).starts_with(triple);
  for (std::size_t i = first + (has_lines ? 3 : 1); i < text.size(); ++i) {
    if (has_lines && text.substr(i).starts_with(triple))
      return std::min({text.find_first_not_of(quote, i), i + 5, text.size()});  // Its own text may end in two quotes.
    if (!has_lines && (text[i] == quote || text[i] == '\n')) return i + 1;
    if (quote == '"' && text[i] == '\\') ++i;
  }
  return text.size();
}

}  // namespace

// toml++ bounds the nesting of values but not of dotted keys, and it walks both by recursion. So this comes first.
void check_nesting(std::string_view text, const std::string& source) {
  std::vector<std::size_t> outer{0};  // The depth in the present table, and in each bracket that is open.
  std::size_t key_parts = 0;          // Of the key whose value is being read.
  std::size_t dots = 0;
  bool in_header = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '#' || letter == '"' || letter == '\'') {
      i = end_of_literal_text(text, i) - 1;
    } else if (letter == '.') {
      ++dots;
    } else if (letter == '=') {
      key_parts = std::exchange(dots, 0) + 1;
    } else if (letter == '[' && outer.size() == 1 && key_parts == 0) {
      in_header = true;
    } else if (letter == ']' && in_header) {
      outer[0] = std::exchange(dots, 0) + 1;
      in_header = false;
    } else if (letter == '[' || letter == '{') {
      outer.push_back(outer.back() + std::exchange(key_parts, 0) + (letter == '[' ? 1 : 0));
    } else if (letter == ']' || letter == '}' || letter == ',' || letter == '\n') {
      if ((letter == ']' || letter == '}') && outer.size() > 1) outer.pop_back();
      key_parts = dots = 0;
    }
    if (outer.back() + key_parts <= max_depth && outer.size() <= max_depth + 1) continue;
    const std::string_view before = text.substr(0, i);
    throw InputError(fmt::format(
        "{}: tables, lists and the parts of keys nest more than {} deep",
        source.empty() ? "an option" : fmt::format("{}:{}", source, std::ranges::count(before, '\n') + 1), max_depth));
  }
}

Path Setting::path_to(const std::string& path) const {
  if (first_folder.empty()) return std::filesystem::absolute(folder / path);
  std::error_code ignored;
  Path then = (first_folder / path).lexically_normal();
  Path now = (real_folder(folder) / then.lexically_relative(first_folder)).lexically_normal();
  const bool stays = Path(path).is_absolute() || std::filesystem::exists(then, ignored);
  return stays && (!std::filesystem::exists(now, ignored)) ? then : now;
}

Path real_folder(const Path& folder) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(folder / "x")).parent_path();
}

std::string Setting::at(std::string_view message) const {
  return where.empty() ? std::string(message) : fmt::format("{}: {}", where, message);
}

const Setting* find_setting(const std::vector<Setting>& settings, std::string_view name) {
  const auto found =
      std::find_if(settings.rbegin(), settings.rend(), [&](const Setting& setting) { return setting.name == name; });
  return found == settings.rend() ? nullptr : &*found;
}

Setting parse_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || trimmed(text.substr(0, equals)).empty()) {
    throw InputError(fmt::format("expected key=value, such as ppo.envs=64, but got {}", in_quotes(text)));
  }
  Setting setting{std::string(trimmed(text.substr(0, equals))), {}, false, {}};
  const std::string_view value = trimmed(text.substr(equals + 1));
  setting.literal = literal_of_typed(value);
  setting.is_list = value.starts_with('[') && value.ends_with(']');
  if (!setting.is_list) {
    setting.items.push_back(unquoted(value));
    return setting;
  }
  std::vector<std::string> items = split_at_commas(value.substr(1, value.size() - 2));
  if (items.back().empty()) items.pop_back();
  for (const std::string& item : items) setting.items.push_back(unquoted(item));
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
