#include "commands/command.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/extensions.h"
#include "commands/printing.h"
#include "core/os/system.h"

namespace rollick {

void Command::run_flag(const std::string& name, const std::string& value, const std::string& help) {
  std::string option = "run." + name.substr(2);
  std::replace(option.begin(), option.end(), '-', '_');
  flag(name, value, help,
       [this, option](const std::string& text) { flag_settings.push_back(fmt::format("{}=\"{}\"", option, text)); });
}

void Command::stopping_flags() {
  run_flag("--steps", "N", "Stop at this many env steps in all, such as 500k or 1e6");
  run_flag("--seconds", "S", "Stop at this much training time in all");
  run_flag("--until-return", "R", "Stop early once the last 100 training episodes average this");
}

void Command::resumable_flags() {
  stopping_flags();
  run_flag("--threads", "N", "Default: one for each core. They do not change the result");
  run_flag("--device", "NAME", device_help);
  plain_flag("--trace", trace_, "Also write a Perfetto trace and folded stacks");
}

std::vector<std::string> Command::settings() const {
  std::vector<std::string> all = words;
  all.insert(all.end(), flag_settings.begin(), flag_settings.end());
  if (trace_) all.emplace_back("run.trace=true");
  return all;
}

void Command::conclude(const std::string& next, int signal) {
  json ? write_to_standard_error(next) : print(next);
  status = signal == 0 ? 0 : 128 + signal;
}

CommandExtensions& command_extensions() {
  static CommandExtensions extensions;
  return extensions;
}

}  // namespace rollick
