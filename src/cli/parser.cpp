#include "cli/parser.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <utility>

#include "core/os/launch.h"
#include "core/os/system.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {

/// Help is laid out here, since each release of CLI11 does it differently.
class HelpSection {
 public:
  explicit HelpSection(const char* title) : title_(title) {}

  void add(const std::string& entry, const std::string& help) { lines_ += fmt::format("  {:<26}  {}\n", entry, help); }
  std::string text() const { return lines_.empty() ? "" : fmt::format("\n{}:\n{}", title_, lines_); }

 private:
  const char* title_;
  std::string lines_;
};

constexpr const char* help_of_help = "Print this help message and exit";

class ParsedCommand final : public Command {
 public:
  explicit ParsedCommand(CLI::App& app) : app_(app) {
    flags_.add("-h,--help", help_of_help);
    plain_flag("--json", json, "Print one JSON object on standard output");
  }

  const CLI::App& app() const { return app_; }

  std::string help() const {
    return fmt::format("{}\nUsage: rollick {} [OPTIONS]{}\n{}{}{}", app_.get_description(), app_.get_name(), usage_,
                       positionals_.text(), flags_.text(), footer_ ? "\n" + footer_() + "\n" : "");
  }

  void argument(const std::string& name, std::string& into, const std::string& help, Presence presence) override {
    app_.add_option(name, into)->required(presence == Presence::required);
    list_positional(name, help, presence);
  }

  void remaining(const std::string& name, const std::string& help, Presence presence) override {
    app_.add_option(name.substr(0, name.find('=')), words)->required(presence == Presence::required);
    list_positional(name + "...", help, presence);
  }

  void plain_flag(const std::string& flag, bool& into, const std::string& help) override {
    app_.add_flag(flag, into);
    flags_.add(flag, help);
  }

  void flag(const std::string& flag, const std::string& value, const std::string& help,
            const std::function<void(const std::string&)>& take, Presence presence) override {
    const auto not_empty = [flag, take](const std::string& text) {
      if (text.empty()) throw InputError(fmt::format("{} needs a value, but got an empty one", flag));
      take(text);
    };
    app_.add_option_function<std::string>(flag, not_empty)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->required(presence == Presence::required);
    flags_.add(fmt::format("{} {}{}", flag, value, presence == Presence::required ? " REQUIRED" : ""), help);
  }

  void footer(const std::function<std::string()>& text) override { footer_ = text; }

 private:
  void list_positional(std::string name, const std::string& help, Presence presence) {
    usage_ += presence == Presence::required ? " " + name : " [" + name + "]";
    if (name.ends_with("...")) name.insert(name.size() - 3, " ");
    positionals_.add(name + (presence == Presence::required ? " REQUIRED" : ""), help);
  }

  CLI::App& app_;
  std::string usage_;
  HelpSection positionals_{"Positionals"};
  HelpSection flags_{"Options"};
  std::function<std::string()> footer_;
};

Parser::Parser() : app_(std::make_unique<CLI::App>("rollick, a fast reinforcement-learning engine", "rollick")) {
  app_->set_version_flag("--version", "rollick " ROLLICK_VERSION);
  app_->require_subcommand(0, 1);
  app_->allow_extras();
  app_->allow_windows_style_options(false);  // They would take /runs/a for a flag.
}

Parser::~Parser() = default;

Command& Parser::add(const std::string& name, const std::string& help) {
  CLI::App& added = *app_->add_subcommand(name, help);
  Command& command = *commands_.emplace_back(std::make_unique<ParsedCommand>(added));
  added.callback([this, &command] { chosen_ = &command; });
  return command;
}

int Parser::run(std::vector<std::string> arguments) {
  std::reverse(arguments.begin(), arguments.end());  // As CLI11 takes them.
  try {
    app_->parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    write_to_standard_output(fmt::format("{}\n", version.what()));
    return 0;
  } catch (const CLI::Success&) {
    write_to_standard_output(help());
    return 0;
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

std::string Parser::help() const {
  HelpSection commands("Subcommands");
  for (const std::unique_ptr<ParsedCommand>& command : commands_) {
    if (command->app().parsed()) return command->help();
    commands.add(command->app().get_name(), command->app().get_description());
  }
  HelpSection flags("Options");
  flags.add("-h,--help", help_of_help);
  flags.add("--version", "Print the version and exit");
  return fmt::format("{}\nUsage: rollick [OPTIONS] [SUBCOMMAND]\n{}{}\nStart with: rollick train ppo cartpole\n",
                     app_->get_description(), flags.text(), commands.text());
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
