#include "cli/parser.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <utility>

#include "core/os/launch.h"
#include "core/os/system.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

class ParsedCommand final : public Command {
 public:
  explicit ParsedCommand(CLI::App& app) : app_(app) {
    plain_flag("--json", json, "Print one JSON object on standard output");
  }

  void argument(const std::string& name, std::string& into, const std::string& help, Presence presence) override {
    app_.add_option(name, into, help)->type_name("")->required(presence == Presence::required);
  }

  void remaining(const std::string& name, const std::string& help, Presence presence) override {
    app_.add_option(name, words, help)->type_name("")->required(presence == Presence::required);
  }

  void plain_flag(const std::string& flag, bool& into, const std::string& help) override {
    app_.add_flag(flag, into, help);
  }

  void flag(const std::string& flag, const std::string& value, const std::string& help,
            const std::function<void(const std::string&)>& take, Presence presence) override {
    const auto not_empty = [flag, take](const std::string& text) {
      if (text.empty()) throw InputError(fmt::format("{} needs a value, but got an empty one", flag));
      take(text);
    };
    app_.add_option_function<std::string>(flag, not_empty, help)
        ->type_name(value)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->required(presence == Presence::required);
  }

  void footer(const std::function<std::string()>& text) override { app_.footer(text); }

 private:
  CLI::App& app_;
};

}  // namespace

Parser::Parser() : app_(std::make_unique<CLI::App>("rollick, a fast reinforcement-learning engine", "rollick")) {
  app_->set_version_flag("--version", "rollick " ROLLICK_VERSION);
  app_->require_subcommand(0, 1);
  app_->allow_extras();
  app_->footer("Start with: rollick train ppo cartpole");
}

Parser::~Parser() = default;

Command& Parser::add(const std::string& name, const std::string& help) {
  CLI::App& added = *app_->add_subcommand(name, help)->footer("");
  Command& command = *commands_.emplace_back(std::make_unique<ParsedCommand>(added));
  added.callback([this, &command] { chosen_ = &command; });
  return command;
}

int Parser::run(std::vector<std::string> arguments) {
  std::reverse(arguments.begin(), arguments.end());  // As CLI11 takes them.
  try {
    app_->parse(arguments);
  } catch (const CLI::Success& request) {
    return app_->exit(request);
  } catch (const CLI::ParseError& error) {
    reject_extras();
    throw InputError(fmt::format("{}; see '{} --help'", error.what(), chosen_name()));
  }
  reject_extras();
  if (chosen_ == nullptr)
    throw InputError(fmt::format("expected a command: {}; see 'rollick --help'", joined(command_names(), ", ")));
  if (launched_as_rank() && !chosen_->runs_on_ranks) {
    throw InputError(fmt::format("{} runs in one process; start it without a launcher, or set ROLLICK_MPI=0",
                                 app_->get_subcommands()[0]->get_name()));
  }
  chosen_->action();
  return chosen_->status;
}

std::vector<std::string> Parser::command_names() const {
  std::vector<std::string> names;
  for (const CLI::App* each : std::as_const(*app_).get_subcommands({})) names.push_back(each->get_name());
  return names;
}

std::string Parser::chosen_name() const {
  return app_->get_subcommands().empty() ? "rollick" : "rollick " + app_->get_subcommands()[0]->get_name();
}

/// CLI11 would refuse extra arguments too, but without the nearest valid name.
void Parser::reject_extras() const {
  std::vector<std::string> extras = app_->remaining(true);
  std::erase(extras, "--");
  if (extras.empty()) return;
  const std::string& word = extras[0];
  if (app_->get_subcommands().empty()) {
    throw InputError(fmt::format("unknown command {}; {}", in_quotes(word), name_hint(word, command_names())));
  }
  if (!app_->remaining().empty() || !word.starts_with('-')) {
    throw InputError(fmt::format("unexpected argument {}; see '{} --help'", in_quotes(word), chosen_name()));
  }
  std::vector<std::string> flags;
  for (const CLI::Option* option : std::as_const(*app_->get_subcommands()[0]).get_options()) {
    if (option->nonpositional()) flags.push_back(option->get_name());
  }
  const std::string flag = word.substr(0, word.find('='));
  throw InputError(fmt::format("{} has no flag {}; {}", chosen_name(), in_quotes(flag), name_hint(flag, flags)));
}

}  // namespace rollick
