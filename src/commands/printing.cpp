#include "commands/printing.h"

#include "core/os/system.h"
#include "core/text.h"
#include "train/distributed/cluster.h"

namespace rollick {

void print(const std::string& text) {
  if (Cluster::current().is_first()) write_to_standard_output(for_terminal(text));
}

// scripts/run sets the variable to its own path, so that the command works where rollick is not installed.
std::string program_name() { return shell_word(environment_variable("ROLLICK_COMMAND").value_or("rollick")); }

std::string next_words(const std::vector<std::string>& words) {
  std::string text = "Next: " + program_name();
  for (const std::string& word : words) text += " " + shell_word(word);
  return text + "\n";
}

}  // namespace rollick
