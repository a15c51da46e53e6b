// Narde's batched operations. python/rollick/narde.py gives them arrays of the right shapes.

#include "bindings/python.h"
#include "domains/narde/device_boards.h"

namespace rollick {

void bind_narde(nb::module_& module) {
  using Numbers = Rows<const std::int8_t>;
  module.def(
      "run_on_boards",
      [](int operation, const Numbers& boards, const Numbers& turns, const Rows<std::int8_t>& results,
         const std::string& device) {
        run_on_boards({static_cast<BoardOperation>(operation), view_of(boards), view_of(turns), view_of(results)},
                      device);
      },
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace rollick
