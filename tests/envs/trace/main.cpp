// Prints transitions of the built-in envs as JSON lines, for test_gymnasium.py to replay in Gymnasium.

#include <bit>
#include <iostream>

#include "core/json.h"
#include "core/spaces.h"
#include "envs/acrobot.h"
#include "envs/cartpole.h"
#include "envs/grid/grid.h"
#include "envs/mountain_car.h"
#include "envs/pendulum.h"
#include "support/test_envs.h"

namespace rollick {
namespace {

/// Mostly pushes along element `velocity` of the observation, which pumps in energy and so reaches walls, speed limits
/// and goals.
template <typename E>
void trace(const char* name, std::size_t velocity) {
  using Numbers = std::array<double, sizeof(typename E::State) / sizeof(double)>;
  const EnvSpec spec = E::spec();
  Json json = {{"name", name}, {"max_steps", spec.max_steps}, {"actions", describe(spec.actions)}};
  for (const Field& field : spec.observation) {
    for (std::size_t i = 0; i < field.low.size(); ++i) json["bounds"].push_back({field.low[i], field.high[i]});
  }
  Random random(1);
  for (int i = 0; i < 1000; ++i) json["starts"].push_back(std::bit_cast<Numbers>(E::reset(random)));

  std::vector<float> observation(observation_size(spec.observation));
  for (int episode = 0; episode < 12; ++episode) {
    typename E::State state = E::reset(random);
    Outcome outcome;
    E::observe(state, observation);
    for (int step = 0; step < spec.max_steps && !outcome.terminated; ++step) {
      const bool at_random = random.uniform() < 0.1 * (episode % 6);
      const double push = at_random ? random.uniform(-1, 1) : (observation[velocity] > 0 ? 1 : -1);
      Json transition = {{"state", std::bit_cast<Numbers>(state)}};
      if constexpr (detail::StepsWith<E, int>) {
        const int action =
            std::min(static_cast<int>((push + 1) / 2 * spec.actions.choices[0]), spec.actions.choices[0] - 1);
        transition["action"] = action;
        outcome = E::step(state, action, random);
      } else {
        const std::array action{static_cast<float>(push) * spec.actions.high[0]};
        transition["action"] = action;
        outcome = E::step(state, action, random);
      }
      E::observe(state, observation);
      transition.update({{"observation", observation}, {"reward", outcome.reward}, {"terminated", outcome.terminated}});
      json["transitions"].push_back(transition);
    }
  }
  std::cout << json << '\n';
}

/// How often each cell and action leads where, as [cell, action, [next, reward, terminated], share].
void trace_frozen_lake(const std::string& map) {
  const EnvSource source = built_in("frozen-lake", {"env.map=" + map});
  const Grid& grid = *source.grid();
  Json json = {{"name", map}, {"max_steps", source.info().spec.max_steps}, {"starts", grid.starts()}};
  constexpr int draws = 4000;
  Random random(1);
  for (Grid::State cell = 0; cell < grid.map().cells.size(); ++cell) {
    for (int action = 0; action < 4 && grid.map().cells[cell] == Cell::floor; ++action) {
      std::map<std::tuple<Grid::State, float, bool>, double> counts;
      for (int draw = 0; draw < draws; ++draw) {
        Grid::State next = cell;
        const Outcome outcome = grid.step(next, action, random);
        ++counts[{next, outcome.reward, outcome.terminated}];
      }
      for (const auto& [end, count] : counts) json["transitions"].push_back({cell, action, end, count / draws});
    }
  }
  std::cout << json << '\n';
}

}  // namespace
}  // namespace rollick

int main() {
  using namespace rollick;
  trace<CartPole>("cartpole", 3);
  trace<Pendulum>("pendulum", 2);
  trace<Acrobot>("acrobot", 5);
  trace<MountainCar>("mountain-car", 1);
  trace<ContinuousMountainCar>("mountain-car-continuous", 1);
  trace_frozen_lake("4x4");
  trace_frozen_lake("8x8");
}
