#include "train/config_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "envs/registry.h"
#include "train/presets.h"
#include "train/stored_paths.h"

namespace rollick {
namespace {

std::vector<Setting> with_version_first(std::vector<Setting> settings, const std::string& source) {
  if (const Setting* stated = find_setting(settings, "version")) {
    const std::int64_t version = stated->is_list ? 0 : parse_count(stated->items[0]).value_or(0);
    if (version > config_format.version) throw NewerFormat(source, config_format, version);
    if (version < 1) throw InputError(stated->at("version takes a whole number of at least 1"));
    const Setting first{"version", {std::to_string(version)}, false, stated->where};
    std::erase_if(settings, [](const Setting& setting) { return setting.name == "version"; });
    settings.insert(settings.begin(), first);
  }
  return settings;
}

}  // namespace

std::string config_text(const Setup& setup, const Path& folder) {
  return fmt::format("# To repeat this run: rollick train {} {} --config config.toml\nversion = {}\n{}",
                     setup.run().algorithm, on_one_line(shell_word(env_name_stored_in(setup.run().env, folder))),
                     config_format.version, options_stored_in(setup, folder));
}

std::vector<Setting> read_config(const Path& path) {
  std::error_code ignored;
  const auto named = presets().find("named/" + path.string() + ".toml");
  if (named != presets().end() && !std::filesystem::is_regular_file(path, ignored))
    return parse_config(named->second, path.string());
  std::vector<Setting> settings = with_version_first(read_toml(path), path.string());
  if (const Setting* stated = find_setting(settings, "first_folder"); stated != nullptr && !stated->is_list) {
    relocate(settings, stated->items[0], path.parent_path());
    std::erase_if(settings, [](const Setting& setting) { return setting.name == "first_folder"; });
  }
  return settings;
}

std::vector<Setting> parse_config(std::string_view text, const std::string& source) {
  return with_version_first(parse_toml(text, source), source);
}

std::vector<Setting> parse_assignments(const std::vector<std::string>& texts) {
  std::vector<Setting> settings;
  settings.reserve(texts.size());
  for (const std::string& text : texts) settings.push_back(parse_assignment(text));
  return settings;
}

std::unique_ptr<Setup> setup_from(const std::vector<Setting>& config, const std::string& source,
                                  const std::shared_ptr<EnvBuilder>& builder) {
  const auto text_of = [&](std::string_view name) {
    const Setting* setting = find_setting(config, name);
    if (setting == nullptr || setting->is_list)
      throw InputError(fmt::format("{} is damaged: it has no {}", source, name));
    return setting->items[0];
  };
  const std::string env = text_of("run.env");
  auto setup = std::make_unique<Setup>(text_of("run.algorithm"), builder ? EnvChoice{env, builder} : choose_env(env));
  setup->apply(config, Origin::user);
  return setup;
}

}  // namespace rollick
