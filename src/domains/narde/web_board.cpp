#include "domains/narde/web_board.h"

#include "core/embedded.h"
#include "core/json.h"
#include "domains/narde/narde.h"

namespace rollick {

const EmbeddedFiles& embedded_narde_board();

namespace {

std::string narde_view(const Rules& /*rules*/, const void* erased) {
  const auto& state = *static_cast<const Narde::State*>(erased);
  Json sides = Json::array();
  for (const narde::Side& side : state.sides)
    sides.push_back({{"counts", side.counts}, {"pips", narde::pips(side)}, {"off", narde::checkers - side.left}});
  std::vector<int> dice(state.dice.count, state.dice.low);
  if (!dice.empty()) dice[0] = state.dice.high;
  return to_text({{"sides", sides}, {"dice", dice}});
}

}  // namespace

CommandExtensions::WebBoard narde_web_board() { return {embedded_narde_board().at("board.js"), narde_view}; }

}  // namespace rollick
