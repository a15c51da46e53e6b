#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/schedule.h"
#include "core/settings.h"

namespace rollick {

/// The values that a number may take, both ends included. No option takes a NaN or an infinity.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Who last set an option.
enum class Origin { built_in, preset, user };

/// What an option means to a stored run or policy.
enum class Role {
  ordinary,
  resumable,  ///< It decides only where a run computes or when it stops, so `resume` may change it.
  interface,  ///< It decides how a policy meets its env, so a run that starts from the policy inherits it.
  kept_file,  ///< It names a file whose content the policy keeps, so playing the policy cannot change it.
};

struct Option {
  std::string name;
  std::string expected;  ///< What it takes, such as "a whole number from 1 to 1,000".
  std::string help;
  Origin origin = Origin::built_in;
  std::function<bool(const Setting&)> read;           ///< False if the value is not what `expected` says.
  std::function<std::optional<std::string>()> write;  ///< The value as TOML, or nothing if it is unset.
  bool whole_numbers = false;
  Role role = Role::ordinary;
  bool is_path = false;  ///< Its value is absolute, unless it is one of the names that it also takes.
};

/// The one declaration of each option. It is bound to a field, whose value at that time is the default and which must
/// outlive this object. TOML, key=value, --help and the reference page all come from here.
class Options {
 public:
  void add(std::string name, std::size_t& field, Bounds bounds, std::string help);
  void add(std::string name, std::int64_t& field, Bounds bounds, std::string help);
  void add(std::string name, std::optional<std::int64_t>& field, Bounds bounds, std::string help);
  void add(std::string name, std::vector<std::size_t>& field, Bounds bounds, std::string help);
  void add(std::string name, double& field, Bounds bounds, std::string help);
  void add(std::string name, std::optional<double>& field, Bounds bounds, std::string help);
  void add(std::string name, std::vector<double>& field, Bounds bounds, std::string help);
  void add(std::string name, Schedule& field, Bounds bounds, std::string help);
  void add(std::string name, bool& field, std::string help);
  void add(std::string name, std::string& field, std::string help);
  void add(std::string name, std::vector<std::string>& field, std::string help);
  void add(std::string name, std::string& field, std::vector<std::string> choices, std::string help);

  /// A list of tables, each left as its settings.
  void add(std::string name, std::vector<std::vector<Setting>>& field, std::string help);

  /// A path, which is kept absolute, or one of `names`. In a config file, it is relative to that file. A name that
  /// ends in a colon is a prefix.
  void add_path(std::string name, std::string& field, std::vector<std::string> names, std::string help);

  /// Takes any option `table`.`inner`.NAME, and any `table`.NAME that is not declared, and passes it on unread: it
  /// shows only in `to_toml`, under the longer name.
  void add_open(std::string table, std::string inner, std::string help);

  /// Whether `add_open` takes this name.
  bool passes_on(std::string_view name) const;

  /// Gives options that have been added a role.
  void assign_role(Role role, std::initializer_list<std::string_view> names);

  /// False for a name that is not declared.
  bool has_role(std::string_view name, Role role) const;

  /// Throws InputError for an unknown name or a value that the option does not take.
  void set(const Setting& setting, Origin origin);

  const std::vector<Option>& all() const { return options_; }

  /// Throws InputError for an unknown name.
  const Option& named(std::string_view name) const;
  bool set_by_user(std::string_view name) const { return named(name).origin == Origin::user; }

  /// The names of the schedules that are not constant.
  std::vector<std::string> moving_schedules() const;

  /// The options that have a value and whose name passes `wanted`, as a TOML document.
  std::string to_toml(const std::function<bool(const std::string&)>& wanted) const;

 private:
  template <typename Item, typename Field>
  void add_numbers(std::string name, Field& field, Bounds bounds, std::string help);

  std::size_t index_of(const Setting& setting) const;

  void pass_on(const Setting& setting, Origin origin);

  std::vector<Option> options_;
  std::string open_table_;  ///< Both end with a dot.
  std::string open_inner_;
  std::vector<std::pair<std::string, const Schedule*>> schedules_;
};

/// Reads a flag's value as an option would. Throws InputError.
std::int64_t read_count(const std::string& flag, const std::string& text, Bounds bounds);

}  // namespace rollick
