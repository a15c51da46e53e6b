// Steps rocket-league by actions from standard input, and prints what each car then sees and earns: trace key=value...

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "envs/registry.h"
#include "train/config_file.h"

int main(int count, char** arguments) {
  using namespace rollick;
  const ConfiguredEnv env(choose_env("rocket-league"), parse_assignments({arguments + 1, arguments + count}));
  const std::unique_ptr<VecEnv> envs = env.source().make({{0, 1}});
  EnvBuffers buffers(envs->info(), envs->rows());
  Matrix actions(envs->rows(), 1, Matrix::Rows::tight);
  envs->observe(buffers);
  while (true) {
    for (std::size_t car = 0; car < envs->rows(); ++car) {
      fmt::print("{} {} {} {} {}\n", buffers.rewards[car], buffers.terminated[car], buffers.truncated[car],
                 fmt::join(buffers.masks.view().row(car), " "), fmt::join(buffers.observations.view().row(car), " "));
      std::cin >> actions[car][0];
    }
    if (!std::cin) return 0;
    envs->step(actions, buffers);
  }
}
