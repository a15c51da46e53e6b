// A reward term, an observation and a start state of one's own, for training and for the bot.

#include <rollick/rollick.h>

#include <iostream>

namespace game = rollick::rocket_league;

namespace {

float hard_hit(const game::State& before, const game::State& now, std::size_t car) {
  return now.cars[car].touched ? (now.ball.velocity - before.ball.velocity).length() / 2300 : 0;
}

void ball_from_the_seat(const game::State& state, std::size_t car, std::span<float> out) {
  const game::Car& own = state.cars[car];
  const game::Vector way = (state.ball.position - own.position).direction();
  out[0] = way.dot(own.forward);
  out[1] = way.dot(own.up.cross(own.forward));
  out[2] = own.velocity.dot(own.forward) / 2300;
  out[3] = own.on_ground ? 1 : 0;
}

void loose_ball(game::State& state, rollick::Random& random) {
  state.ball.position.x = static_cast<float>(random.uniform(-2000, 2000));
}

}  // namespace

int main(int count, char** arguments) {
  const std::string verb = count == 3 ? arguments[1] : "";
  if (verb != "train" && verb != "bot") {
    std::cerr << "usage: striker train|bot RUN\n";
    return 2;
  }
  try {
    game::register_reward("hard_hit", hard_hit);
    game::register_observation("seat", {4, ball_from_the_seat});
    game::register_start("loose_ball", loose_ball);
    if (verb == "bot") {
      game::run_bot({.run = arguments[2]});
    } else {
      rollick::train(
          {.env = "rocket-league",
           .settings = {"env.rewards.hard_hit=5", "env.observation=seat", "env.start=loose_ball", "env.max_steps=120",
                        "curriculum.stages=[]", "network.hidden=[32]", "ppo.learning_rate=3e-3", "ppo.envs=32",
                        "ppo.horizon=64", "ppo.minibatch=256", "ppo.gamma=0.95", "run.steps=400k"},
           .out = arguments[2]});
    }
  } catch (const rollick::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
