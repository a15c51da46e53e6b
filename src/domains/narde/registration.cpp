#include "domains/registration.h"

#include "bench/bench.h"
#include "domains/narde/device_boards.h"
#include "domains/narde/narde.h"
#include "domains/narde/web_board.h"
#include "envs/registry.h"
#include "train/placement/tune.h"
#include "train/presets.h"

namespace rollick {

const EmbeddedFiles& embedded_narde_configs();

void register_narde() {
  Rules rules("narde", std::make_shared<detail::GameAdapter<Narde>>(Narde{}));
  rules.turn_ends = [](const void* state) { return Narde::turn_ends(*static_cast<const Narde::State*>(state)); };
  rules.read_shorthand = [](const void* state, std::string_view word) {
    return Narde::read_shorthand(*static_cast<const Narde::State*>(state), word);
  };
  register_entry(game_entry(rules));
  command_extensions().web_boards["narde"] = narde_web_board();
  register_presets(embedded_narde_configs());
  register_benchmark({"muzero-narde", Benchmark::Measure::simulations});
  register_benchmark({"narde-steps", Benchmark::Measure::game_steps});
  for (const BoardOperation operation : {BoardOperation::rotation, BoardOperation::blocks, BoardOperation::actions})
    register_tuning_job(board_job(operation));
}

}  // namespace rollick
