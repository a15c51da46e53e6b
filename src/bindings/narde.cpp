// Narde's batched operations. python/rollick/narde.py gives them arrays of the right shapes.

#include "bindings/python.h"
#include "games/narde/boards.h"

namespace rollick {

void bind_narde(nb::module_& module) {
  using Numbers = Rows<const std::int8_t>;
  const auto unlocked = nb::call_guard<nb::gil_scoped_release>();
  module.def(
      "rotate_boards",
      [](const Numbers& boards, const Rows<std::int8_t>& turned) {
        narde::rotate_boards(view_of(boards), view_of(turned));
      },
      unlocked);
  module.def(
      "find_illegal_blocks",
      [](const Numbers& boards, const Rows<bool>& blocked) {
        narde::find_illegal_blocks(view_of(boards), {blocked.data(), blocked.size()});
      },
      unlocked);
  module.def(
      "find_valid_actions",
      [](const Numbers& boards, const Numbers& turns, const Rows<bool>& valid) {
        narde::find_valid_actions(view_of(boards), view_of(turns), view_of(valid));
      },
      unlocked);
}

}  // namespace rollick
