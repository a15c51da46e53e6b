#include <fmt/format.h>

#include "cli/commands.h"
#include "commands/install.h"
#include "commands/printing.h"
#include "core/json.h"
#include "core/modules.h"
#include "core/text.h"

namespace rollick {

void declare_install_command(CommandList& commands) {
  Command& command = commands.add("install", "Build an optional module for this installation");
  auto& name = command.keep<std::string>();
  auto& python = command.keep<std::string>();
  std::vector<std::string> names;
  for (const ModulePackage& package : module_packages()) names.push_back(package.name);
  command.argument("MODULE", name, "One of " + joined(names, ", "));
  command.text_flag("--python", "PYTHON", python, "The Python that has torch. Default: rollick's own, or else python3");
  command.action = [&] {
    const ModulePackage& package = install_package(name, python);
    const std::string folder = installed_package(name).string();
    print(command.json ? to_text({{"module", name}, {"folder", folder}}) + "\n"
                       : fmt::format("Installed in {}\n", on_one_line(folder)));
    command.conclude(fmt::format("Next: {}\n", fmt::format(fmt::runtime(package.next), program_name())), 0);
  };
}

}  // namespace rollick
