#include "train/stored_paths.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "envs/registry.h"

namespace rollick {
namespace {

bool names_env(const std::string& option) { return option == "run.env" || option == "eval.env"; }

/// `path` as it is, unless it shares more than the root with the folder.
Path relative_if_near(const Path& path, const Path& folder) {
  if (!path.is_absolute()) return path;
  const Path base = real_folder(folder);
  const bool goes_up = std::find(path.begin(), path.end(), "..") != path.end();
  const Path plain = goes_up ? std::filesystem::weakly_canonical(path) : path.lexically_normal();
  const auto top = [](const Path& whole) { return whole.root_path() / *(whole.relative_path() / "x").begin(); };
  if (top(plain) != top(base)) return path;
  const Path relative = plain.lexically_relative(base);
  return *relative.begin() == ".." ? relative : "." / relative;  // A bare word could be a built-in name.
}

/// Each option that is a path and is set, as its name and value.
std::vector<Setting> paths_of(const Options& options) {
  const auto is_path = [&options](const std::string& name) { return options.named(name).is_path; };
  return parse_toml(options.to_toml(is_path), "the options");
}

/// Replaces every `name = "from"`, whether it is a line or stands in an inline table.
void replace_value(std::string& toml, const std::string& name, const std::string& from, const std::string& to) {
  const std::string old = fmt::format("{} = {}", name, toml_string(from));
  const std::string replacement = fmt::format("{} = {}", name, toml_string(to));
  for (std::size_t at = 0; (at = toml.find(old, at)) != std::string::npos; at += replacement.size())
    toml.replace(at, old.size(), replacement);
}

/// A value, or the members of the tables in it, with each absolute path blanked.
std::vector<std::string> without_paths(const Setting& setting) {
  if (names_env(setting.name) && env_file(setting.items[0])) return {with_env_file(setting.items[0], "")};
  std::vector<std::string> parts;
  for (const std::string& item : setting.items) {
    if (setting.name != "curriculum.stages") {
      parts.push_back(Path(item).is_absolute() && !setting.name.starts_with("env.kwargs.") ? "" : item);
      continue;
    }
    for (const Setting& member : parse_toml("stage = " + item, "a stage"))
      parts.push_back(member.name + "=" + joined(without_paths(member), ","));
    parts.emplace_back();
  }
  return parts;
}

}  // namespace

std::string first_folder_line(const Path& folder) {
  return fmt::format("first_folder = {}  # A path that leads nowhere from here is followed from there.\n",
                     toml_string(real_folder(folder).string()));
}

std::string env_name_stored_in(const std::string& name, const Path& folder) {
  const std::optional<Path> file = env_file(name);
  return file ? with_env_file(name, relative_if_near(*file, folder)) : name;
}

std::string options_stored_in(const Setup& setup, const Path& folder) {
  const std::string absolute = setup.options().to_toml([](const std::string&) { return true; });
  std::string text = absolute;
  std::vector<Setting> paths = paths_of(setup.options());
  for (const StageSpec& stage : setup.curriculum().stages())
    std::ranges::copy(paths_of(stage.env->options()), std::back_inserter(paths));
  for (const Setting& path : paths) {
    replace_value(text, path.name.substr(path.name.find('.') + 1), path.items[0],
                  relative_if_near(path.items[0], folder).string());
  }
  for (const std::string& env : {setup.run().env, setup.eval().env})
    replace_value(text, "\nenv", env, env_name_stored_in(env, folder));
  return text == absolute ? text : first_folder_line(folder) + text;
}

void relocate(std::vector<Setting>& settings, const Path& first_folder, const Path& folder) {
  for (Setting& setting : settings) {
    setting.folder = folder;
    setting.first_folder = first_folder;
    if (names_env(setting.name) && !setting.is_list)
      setting.items[0] = relocated_env(setting.items[0], first_folder, folder);
  }
}

std::string relocated_env(const std::string& name, const Path& first_folder, const Path& folder) {
  const std::optional<Path> file = env_file(name);
  const Setting place{.name = {}, .items = {}, .where = {}, .folder = folder, .first_folder = first_folder};
  return file ? with_env_file(name, place.path_to(file->string())) : name;
}

void follow_moved_files(Policy& policy, const std::vector<Setting>& run_config) {
  const Setting* env = find_setting(run_config, "run.env");
  if (env == nullptr || env->is_list) return;
  if (env_file(env->items[0]) && env_file(policy.env)) policy.env = env->items[0];
  for (const Setting& then : parse_toml(policy.options, "the policy's options")) {
    const Setting* now = find_setting(run_config, then.name);
    if (now == nullptr || now->is_list || then.is_list || then.name.starts_with("env.kwargs.")) continue;
    std::error_code ignored;
    if (!Path(then.items[0]).is_absolute() || std::filesystem::exists(then.items[0], ignored)) continue;
    if (const Path moved = now->path_to(now->items[0]); std::filesystem::exists(moved, ignored))
      replace_value(policy.options, then.name.substr(then.name.find('.') + 1), then.items[0], moved.string());
  }
}

bool differ_only_in_paths(const Setting& first, const Setting& second) {
  return without_paths(first) == without_paths(second);
}

void check_files_exist(const Setup& setup, const Path& run) {
  const auto check = [&run](const std::string& option, const Path& file) {
    std::error_code ignored;
    if (!file.is_absolute() || std::filesystem::exists(file, ignored)) return;
    throw InputError(fmt::format("there is no {}; if it has moved, give its new path: rollick resume {} {}=PATH",
                                 file.string(), shell_word(run.string()), option));
  };
  check("run.env", env_file(setup.run().env).value_or(Path()));
  check("eval.env", env_file(setup.eval().env).value_or(Path()));
  for (const Setting& path : paths_of(setup.options())) {
    if (path.name.starts_with("env.")) check(path.name, path.items[0]);
  }
}

}  // namespace rollick
