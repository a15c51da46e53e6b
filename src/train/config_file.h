#pragma once

#include <memory>
#include <string>
#include <vector>

#include "train/setup.h"

namespace rollick {

inline constexpr Format config_format{"rollick-config", 2};

/// Every option of a finalised setup, as a file in `folder` that `--config` and `resume` read.
std::string config_text(const Setup& setup, const Path& folder);

/// The settings of a config file, with its `version` first if it states one. Throws InputError.
std::vector<Setting> read_config(const Path& path);
std::vector<Setting> parse_config(std::string_view text, const std::string& source);

/// Reads key=value texts. Throws InputError.
std::vector<Setting> parse_assignments(const std::vector<std::string>& texts);

/// The setup that a complete config names, with the config applied and no preset. `builder`, if there is one, makes the
/// env in place of its name. Throws InputError.
std::unique_ptr<Setup> setup_from(const std::vector<Setting>& config, const std::string& source,
                                  const std::shared_ptr<EnvBuilder>& builder = {});

}  // namespace rollick
