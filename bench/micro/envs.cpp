// Every registered env under random play, with its resets and checks.

#include <algorithm>
#include <vector>

#include "core/spaces.h"
#include "envs/registry.h"
#include "micro.h"

namespace rollick::micro {
namespace {

constexpr std::size_t batch = 64;
// Actions are drawn before the clock starts, and enough of them that the branch predictor cannot learn them.
constexpr std::size_t drawn_steps = 1024;

/// [drawn_steps * batch, action size]
Matrix random_actions(const ActionSpace& space) {
  Random random;
  Matrix actions(drawn_steps * batch, action_size(space), Matrix::Rows::tight);
  for (std::size_t row = 0; row < actions.rows(); ++row) {
    for (std::size_t i = 0; i < actions.columns(); ++i) {
      actions[row][i] = space.kind == ActionSpace::Kind::box
                            ? std::clamp(static_cast<float>(random.normal()), space.low[i], space.high[i])
                            : static_cast<float>(random.below(space.choices[i]));
    }
  }
  return actions;
}

/// Moves each illegal choice on to the next legal one. It needs the present masks, so its time counts as the env's.
void make_legal(MatrixView actions, const std::vector<int>& choices, ConstMatrixView masks) {
  for (std::size_t row = 0; row < actions.rows; ++row) {
    const float* legal = masks[row];
    for (std::size_t part = 0; part < choices.size(); legal += choices[part++]) {
      auto choice = static_cast<int>(actions[row][part]);
      while (legal[choice] == 0) choice = (choice + 1) % choices[part];
      actions[row][part] = static_cast<float>(choice);
    }
  }
}

void play(benchmark::State& state, const std::string& name) {
  const auto envs = find_env(name).make({{0, batch}});
  const EnvInfo& info = envs->info();
  EnvBuffers buffers(info, batch);
  envs->observe(buffers);
  Matrix drawn = random_actions(info.spec.actions);
  std::size_t step = 0;
  measure(state, "steps", batch, [&] {
    const MatrixView actions = drawn.view().row_range({step++ % drawn_steps * batch, batch});
    if (info.has_masks) make_legal(actions, info.spec.actions.choices, buffers.masks);
    envs->step(actions, buffers);
  });
}

}  // namespace

void register_envs() {
  for (const std::string& name : env_names()) enrol("env/" + name, play, name);
}

}  // namespace rollick::micro
