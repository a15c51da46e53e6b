#include "core/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <type_traits>
#include <utility>

#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

constexpr std::size_t max_list_items = 64;

template <typename Item>
std::optional<Item> read_item(const std::string& text, Bounds bounds) {
  const std::optional<double> number = parse_number(text);
  if (!number || !std::isfinite(*number) || *number < bounds.low || *number > bounds.high) return std::nullopt;
  if constexpr (std::is_integral_v<Item>) {
    const std::optional<std::int64_t> count = parse_count(text);
    return count ? std::optional(static_cast<Item>(*count)) : std::nullopt;
  } else {
    return number;
  }
}

template <typename Item>
std::string write_item(Item value) {
  std::string text = fmt::format("{}", value);
  if (std::is_floating_point_v<Item> && text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

template <typename Item>
std::string write_list(const std::vector<Item>& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const Item value : values) items.push_back(write_item(value));
  return fmt::format("[{}]", joined(items, ", "));
}

std::string describe(Bounds bounds) {
  const auto number = [](double value) {
    return value == std::floor(value) && std::abs(value) < 1e7 ? with_commas(static_cast<std::int64_t>(value))
                                                               : fmt::format("{:g}", value);
  };
  if (std::isinf(bounds.low)) return "";
  if (std::isinf(bounds.high)) return fmt::format(" of at least {}", number(bounds.low));
  return fmt::format(" from {} to {}", number(bounds.low), number(bounds.high));
}

}  // namespace

template <typename Item, typename Field>
void Options::add_numbers(std::string name, Field& field, Bounds bounds, std::string help) {
  constexpr bool is_schedule = std::is_same_v<Field, Schedule>;
  constexpr bool is_list = std::is_same_v<Field, std::vector<Item>>;
  const std::string noun = std::is_integral_v<Item> ? "whole number" : "number";
  Option option{std::move(name),         "a " + noun + describe(bounds), std::move(help), Origin::built_in, {}, {},
                std::is_integral_v<Item>};
  if (is_schedule) option.expected += ", or a list of them";
  if (is_list) option.expected = fmt::format("a list of {}s{}", noun, describe(bounds));

  option.read = [&field, bounds](const Setting& setting) {
    if (setting.items.size() > max_list_items || (setting.is_list && !is_list && !is_schedule)) return false;
    if (setting.items.empty() && !is_list) return false;
    std::vector<Item> values;
    for (const std::string& text : setting.items) {
      const std::optional<Item> value = read_item<Item>(text, bounds);
      if (!value) return false;
      values.push_back(*value);
    }
    if constexpr (is_list || is_schedule) {
      field = Field{std::move(values)};
    } else {
      field = values[0];
    }
    return true;
  };
  option.write = [&field]() -> std::optional<std::string> {
    if constexpr (is_schedule) {
      return field.constant() ? write_item(field.points[0]) : write_list(field.points);
    } else if constexpr (is_list) {
      return write_list(field);
    } else {
      const std::optional<Item> value = field;
      return value ? std::optional(write_item(*value)) : std::nullopt;
    }
  };
  options_.push_back(std::move(option));
}

void Options::add(std::string name, std::size_t& field, Bounds bounds, std::string help) {
  add_numbers<std::size_t>(std::move(name), field, bounds, std::move(help));
}

void Options::add(std::string name, std::int64_t& field, Bounds bounds, std::string help) {
  add_numbers<std::int64_t>(std::move(name), field, bounds, std::move(help));
}

void Options::add(std::string name, std::optional<std::int64_t>& field, Bounds bounds, std::string help) {
  add_numbers<std::int64_t>(std::move(name), field, bounds, std::move(help));
}

void Options::add(std::string name, std::vector<std::size_t>& field, Bounds bounds, std::string help) {
  add_numbers<std::size_t>(std::move(name), field, bounds, std::move(help));
}

void Options::add(std::string name, double& field, Bounds bounds, std::string help) {
  add_numbers<double>(std::move(name), field, bounds, std::move(help));
}

void Options::add(std::string name, std::optional<double>& field, Bounds bounds, std::string help) {
  add_numbers<double>(std::move(name), field, bounds, std::move(help));
}

void Options::add(std::string name, std::vector<double>& field, Bounds bounds, std::string help) {
  add_numbers<double>(std::move(name), field, bounds, std::move(help));
}

void Options::add(std::string name, Schedule& field, Bounds bounds, std::string help) {
  schedules_.emplace_back(name, &field);
  add_numbers<double>(std::move(name), field, bounds, std::move(help));
}

void Options::add(std::string name, bool& field, std::string help) {
  const auto read = [&field](const Setting& setting) {
    if (setting.is_list) return false;
    const std::string& text = setting.items[0];
    field = text == "true" || text == "True";
    return field || text == "false" || text == "False";
  };
  const auto write = [&field] { return field ? "true" : "false"; };
  options_.push_back({std::move(name), "true or false", std::move(help), Origin::built_in, read, write});
}

void Options::add(std::string name, std::string& field, std::string help) {
  add(std::move(name), field, {}, std::move(help));
}

void Options::add(std::string name, std::string& field, std::vector<std::string> choices, std::string help) {
  std::string expected = choices.empty() ? "text" : joined(choices, " or ");
  const auto read = [&field, choices = std::move(choices)](const Setting& setting) {
    if (setting.is_list) return false;
    field = setting.items[0];
    return choices.empty() || std::find(choices.begin(), choices.end(), field) != choices.end();
  };
  const auto write = [&field] { return field.empty() ? std::nullopt : std::optional(toml_string(field)); };
  options_.push_back({std::move(name), std::move(expected), std::move(help), Origin::built_in, read, write});
}

void Options::add(std::string name, std::vector<std::string>& field, std::string help) {
  const auto read = [&field](const Setting& setting) {
    field = setting.items;
    return true;
  };
  const auto write = [&field]() -> std::optional<std::string> {
    if (field.empty()) return std::nullopt;
    std::vector<std::string> items(field.size());
    std::transform(field.begin(), field.end(), items.begin(), toml_string);
    return fmt::format("[{}]", joined(items, ", "));
  };
  options_.push_back({std::move(name), "a list of texts", std::move(help), Origin::built_in, read, write});
}

void Options::add(std::string name, std::vector<std::vector<Setting>>& field, std::string help) {
  const auto read = [&field](const Setting& setting) {
    constexpr std::string_view outer = "table.";
    field.clear();
    for (const std::string& item : setting.items) {
      if (!setting.is_list || !item.starts_with('{') || field.size() == max_list_items) return false;
      try {
        field.push_back(parse_toml("table = " + item, {}));
      } catch (const InputError&) {
        return false;
      }
      for (Setting& inner : field.back()) {
        inner.name.erase(0, outer.size());
        inner.where = setting.where;
        inner.folder = setting.folder;
        inner.first_folder = setting.first_folder;
      }
    }
    return true;
  };
  const auto write = [&field]() -> std::optional<std::string> {
    std::vector<std::string> tables;
    for (const std::vector<Setting>& table : field) {
      std::vector<std::string> members;
      members.reserve(table.size());
      for (const Setting& inner : table) members.push_back(fmt::format("{} = {}", inner.name, inner.literal));
      std::sort(members.begin(), members.end());
      tables.push_back(fmt::format("{{{}}}", joined(members, ", ")));
    }
    return fmt::format("[{}]", joined(tables, ", "));
  };
  options_.push_back({std::move(name), "a list of TOML tables, such as [{env.size = 5}, {}]", std::move(help),
                      Origin::built_in, read, write});
}

void Options::add_open(std::string table, std::string inner, std::string help) {
  open_table_ = std::move(table) + ".";
  open_inner_ = open_table_ + std::move(inner) + ".";
  options_.push_back({open_inner_ + "NAME", "any value", std::move(help), Origin::built_in,
                      [](const Setting&) { return false; }, [] { return std::nullopt; }});
}

bool Options::passes_on(std::string_view name) const {
  if (open_table_.empty() || !name.starts_with(open_table_)) return false;
  return name.starts_with(open_inner_) ||
         std::none_of(options_.begin(), options_.end(), [name](const Option& option) { return option.name == name; });
}

void Options::pass_on(const Setting& setting, Origin origin) {
  const std::string key =
      setting.name.substr((setting.name.starts_with(open_inner_) ? open_inner_ : open_table_).size());
  const auto plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '.'; };
  if (!std::all_of(key.begin(), key.end(), plain) || ("." + key + ".").find("..") != std::string::npos)
    throw InputError(setting.at(fmt::format("{} is not a name of letters, digits and '_'", in_quotes(setting.name))));
  const std::string name = open_inner_ + key;
  check_nesting(name + " = " + setting.literal, {});  // As the run's config will have it.
  // A table and its members replace each other.
  std::erase_if(options_, [&](const Option& option) {
    return option.origin != Origin::built_in && option.name.starts_with(open_inner_) &&
           (option.name == name || option.name.starts_with(name + ".") || name.starts_with(option.name + "."));
  });
  options_.push_back({name, "any value", "", origin, {}, [literal = setting.literal] { return literal; }});
}

void Options::add_path(std::string name, std::string& field, std::vector<std::string> names, std::string help) {
  add(std::move(name), field, std::move(help));
  Option& option = options_.back();
  option.is_path = true;
  option.expected = names.empty() ? "a path" : fmt::format("a path, or {}", joined(names, " or "));
  option.read = [&field, names = std::move(names)](const Setting& setting) {
    if (setting.is_list) return false;
    field = setting.items[0];
    if (field.empty()) return names.empty();
    const auto is_named = [&](const std::string& each) {
      return each.ends_with(':') ? field.starts_with(each) : field == each;
    };
    if (std::ranges::none_of(names, is_named)) field = setting.path_to(field).string();
    return true;
  };
}

std::size_t Options::index_of(const Setting& setting) const {
  std::vector<std::string> names;
  for (const Option& option : options_) {
    if (option.name == setting.name) return names.size();
    names.push_back(option.name);
  }
  throw InputError(
      setting.at(fmt::format("unknown option {}; {}", in_quotes(setting.name),
                             name_hint(setting.name, names, "'rollick train ALGO ENV --help' lists them"))));
}

void Options::set(const Setting& setting, Origin origin) {
  if (passes_on(setting.name)) return pass_on(setting, origin);
  Option& option = options_[index_of(setting)];
  if (!option.read(setting)) {
    const std::string given = setting.is_list ? "[" + joined(setting.items, ", ") + "]" : setting.items[0];
    const std::string limit =
        setting.items.size() > max_list_items ? fmt::format(" (a list holds at most {})", max_list_items) : "";
    throw InputError(
        setting.at(fmt::format("{} takes {}, but got {}{}", option.name, option.expected, in_quotes(given), limit)));
  }
  option.origin = origin;
}

const Option& Options::named(std::string_view name) const {
  return options_[index_of({std::string(name), {}, false, {}})];
}

void Options::assign_role(Role role, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) options_[index_of({std::string(name), {}, false, {}})].role = role;
}

bool Options::has_role(std::string_view name, Role role) const {
  const auto found = std::ranges::find(options_, name, &Option::name);
  return found != options_.end() && found->role == role;
}

std::vector<std::string> Options::moving_schedules() const {
  std::vector<std::string> names;
  for (const auto& [name, schedule] : schedules_) {
    if (!schedule->constant()) names.push_back(name);
  }
  return names;
}

std::string Options::to_toml(const std::function<bool(const std::string&)>& wanted) const {
  std::vector<std::pair<std::string, std::string>> tables;
  for (const Option& option : options_) {
    const std::optional<std::string> value = option.write();
    if (!value || !wanted(option.name)) continue;
    const std::size_t dot = option.name.find('.');
    const std::string name = option.name.substr(0, dot);
    auto table = std::find_if(tables.begin(), tables.end(), [&](const auto& entry) { return entry.first == name; });
    if (table == tables.end()) table = tables.emplace(table, name, "");
    table->second += fmt::format("{} = {}\n", option.name.substr(dot + 1), *value);
  }
  std::string text;
  for (const auto& [name, lines] : tables) text += fmt::format("\n[{}]\n{}", name, lines);
  return text;
}

std::int64_t read_count(const std::string& flag, const std::string& text, Bounds bounds) {
  std::int64_t count = 0;
  Options options;
  options.add(flag, count, bounds, "");
  options.set({flag, {text}, false, {}}, Origin::user);
  return count;
}

}  // namespace rollick
