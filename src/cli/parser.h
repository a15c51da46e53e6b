#pragma once

#include <memory>
#include <string>
#include <vector>

#include "commands/command.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace rollick {

class ParsedCommand;

/// The only user of CLI11, which is slow to compile.
class Parser final : public CommandList {
 public:
  Parser();
  ~Parser() override;

  Command& add(const std::string& name, const std::string& help) override;

  /// Runs the action of the command that is named, and returns its status.
  int run(std::vector<std::string> arguments);

 private:
  /// Of the command that was named, or else of the program.
  std::string help() const;
  std::vector<std::string> command_names() const;
  std::string chosen_name() const;
  void reject_extras() const;

  std::unique_ptr<CLI::App> app_;
  std::vector<std::unique_ptr<ParsedCommand>> commands_;
  Command* chosen_ = nullptr;
};

}  // namespace rollick
