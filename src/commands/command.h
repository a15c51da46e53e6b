#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/options.h"
#include "core/os/files.h"

namespace rollick {

inline constexpr const char* env_help =
    "A name from 'rollick list', gym:ID, gym:module:ID, game:module:Class, openspiel:NAME, or a plug-in's path";
inline constexpr const char* device_help =
    "cpu, torch-cpu, cuda, cuda:N or mps. Default: auto, the fastest by 'rollick tune'";

enum class Presence { optional, required };

/// One command's arguments. Each declaration names what parsing fills, which must live as long as the command.
class Command {
 public:
  virtual ~Command() = default;

  /// A value that lives as long as the command.
  template <typename Value>
  Value& keep() {
    const auto value = std::make_shared<Value>();
    kept_.push_back(value);
    return *value;
  }

  /// The next word.
  virtual void argument(const std::string& name, std::string& into, const std::string& help,
                        Presence presence = Presence::required) = 0;
  /// All remaining words, for `words`.
  virtual void remaining(const std::string& name, const std::string& help, Presence presence = Presence::optional) = 0;

  virtual void plain_flag(const std::string& flag, bool& into, const std::string& help) = 0;
  virtual void flag(const std::string& flag, const std::string& value, const std::string& help,
                    const std::function<void(const std::string&)>& take, Presence presence = Presence::optional) = 0;

  template <typename Text>
  void text_flag(const std::string& name, const std::string& value, Text& into, const std::string& help,
                 Presence presence = Presence::optional) {
    const auto take = [&into](const std::string& text) { into = text; };
    flag(name, value, help, take, presence);
  }

  template <typename Count>
  void count_flag(const std::string& name, Count& into, Bounds bounds, const std::string& help) {
    flag(name, "N", help, [name, &into, bounds](const std::string& text) {
      into = static_cast<Count>(static_cast<std::size_t>(read_count(name, text, bounds)));
    });
  }

  /// A flag that is short for the option run.NAME.
  void run_flag(const std::string& name, const std::string& value, const std::string& help);
  void stopping_flags();
  /// The stopping flags, and the others that may change when a run is resumed.
  void resumable_flags();

  virtual void footer(const std::function<std::string()>& text) = 0;

  /// The words, then the options that flags stand for.
  std::vector<std::string> settings() const;

  /// Prints what to paste next, beside any JSON, and takes the exit status from the signal that stopped the work.
  void conclude(const std::string& next, int signal);

  std::function<void()> action;
  std::vector<std::string> words;
  std::vector<std::string> flag_settings;
  bool json = false;
  bool runs_on_ranks = false;
  int status = 0;

 private:
  bool trace_ = false;
  std::vector<std::shared_ptr<void>> kept_;
};

/// Where commands are declared.
class CommandList {
 public:
  virtual ~CommandList() = default;

  /// The command already takes --json.
  virtual Command& add(const std::string& name, const std::string& help) = 0;
};

}  // namespace rollick
