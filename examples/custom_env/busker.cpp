// Defines an env, trains a policy in it, and prints how well the policy does.

#include <rollick/rollick.h>

#include <array>
#include <iostream>
#include <span>
#include <vector>

/// Each evening for a week, a busker sees the crowd in four squares, plays in one, and earns as much as its crowd is
/// large. No square may be played two evenings running. Choosing at random earns 3.5 a week, and choosing well 5.3.
struct Busker {
  static constexpr int squares = 4;
  static constexpr int evenings = 7;

  /// Optional, with each ROLLICK_HOST_DEVICE. If nvcc compiles this file, the env can then step on a GPU.
  static constexpr bool on_device = true;

  /// All that changes during an episode.
  struct State {
    std::array<float, squares> crowds{};
    int evenings_left = evenings;
    int last_square = -1;
  };

  rollick::EnvSpec spec() const {
    using rollick::Field;
    return {.observation = {Field::real("crowds", std::vector(squares, 0.0F), std::vector(squares, 1.0F)),
                            Field::real("evenings_left", {0}, {evenings})},
            .actions = rollick::ActionSpace::discrete(squares)};
  }

  ROLLICK_HOST_DEVICE State reset(rollick::Random& random) const {
    State state;
    gather_crowds(state, random);
    return state;
  }

  ROLLICK_HOST_DEVICE rollick::Outcome step(State& state, int square, rollick::Random& random) const {
    const float earnings = state.crowds[square];
    state.last_square = square;
    --state.evenings_left;
    gather_crowds(state, random);
    return {.reward = earnings, .terminated = state.evenings_left == 0};
  }

  ROLLICK_HOST_DEVICE void observe(const State& state, std::span<float> observation) const {
    for (int square = 0; square < squares; ++square) observation[square] = state.crowds[square];
    observation[squares] = static_cast<float>(state.evenings_left);
  }

  /// Optional. The policy never takes an action that is not marked here.
  ROLLICK_HOST_DEVICE void legal_actions(const State& state, std::span<bool> legal) const {
    for (int square = 0; square < squares; ++square) legal[square] = square != state.last_square;
  }

  ROLLICK_HOST_DEVICE static void gather_crowds(State& state, rollick::Random& random) {
    for (float& crowd : state.crowds) crowd = static_cast<float>(random.uniform());
  }
};

int main() {
  try {
    rollick::register_env("busker", Busker{});
    const rollick::TrainResult trained = rollick::train({.env = "busker", .settings = {"run.steps=200000"}});
    const rollick::Evaluation evaluation = rollick::evaluate({.run = trained.run, .episodes = 1000});
    std::cout << "mean return " << evaluation.mean_return << " over " << evaluation.episodes << " episodes\n";
  } catch (const rollick::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
