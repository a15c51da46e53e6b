#pragma once

// Your own reward terms, observations and start states for the env rocket-league. Register them, then call `train` or
// `run_bot` in the same program. Several threads call each function at once. Lengths are in the game's units.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "rollick/random.h"
#include "rollick/runner.h"

namespace rollick::rocket_league {

struct Vector {
  float x = 0;
  float y = 0;  ///< Blue attacks towards +y.
  float z = 0;

  Vector operator-(const Vector& other) const { return {x - other.x, y - other.y, z - other.z}; }
  Vector operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
  float dot(const Vector& other) const { return x * other.x + y * other.y + z * other.z; }
  Vector cross(const Vector& b) const { return {y * b.z - z * b.y, z * b.x - x * b.z, x * b.y - y * b.x}; }
  float length() const { return std::sqrt(dot(*this)); }
  Vector direction() const { return *this * (1 / (length() + 1e-9F)); }  ///< Zero stays zero.
};

struct Motion {
  Vector position{};
  Vector velocity{};
  Vector spin{};  ///< Radians a second.
};

struct Car : Motion {
  Vector forward{1, 0, 0};
  Vector up{0, 0, 1};
  int team = 0;               ///< 0 is blue, and 1 orange.
  float boost = 0;            ///< From 0 to 100.
  float respawn_seconds = 0;  ///< Above 0 while it is demolished.
  float handbrake = 0;        ///< From 0 to 1.
  float air_seconds = 0;      ///< Since its jump ended.
  bool on_ground = true;
  bool boosting = false;
  bool supersonic = false;
  bool holding_jump = false;
  bool has_jumped = false;
  bool jumping = false;
  bool has_flipped = false;
  bool flipping = false;
  bool has_double_jumped = false;
  bool touched = false;  ///< Touched the ball in the last step. Only for rewards; unknown to a bot.

  bool has_flip() const { return !has_flipped && !has_double_jumped && air_seconds < 1.25F; }
};

struct State {
  Motion ball{};
  std::vector<Car> cars{};
  std::array<float, 34> pads{};  ///< Seconds until each boost pad is back, in RLGym's order.
  int scorer = -1;               ///< The team that has scored in the last step. Only for rewards.
};

/// Car number `car`'s reward for the step between two states. Its weight is the option env.rewards.NAME.
using RewardTerm = std::function<float(const State& before, const State& now, std::size_t car)>;

/// For env.observation=NAME.
struct Observation {
  std::size_t size = 0;
  std::function<void(const State& state, std::size_t car, std::span<float> zeros)> write{};
  std::vector<int> shape{};  ///< As in EnvSpec.
};

/// For env.start=NAME. It is given a kickoff, and changes the ball, the pads, and the cars' motion, boost and
/// `on_ground`.
using Start = std::function<void(State& state, Random& random)>;

/// A name is lower-case letters, digits and '_'. Each throws InputError for a bad or taken name.
void register_reward(const std::string& name, RewardTerm term);
void register_observation(const std::string& name, Observation observation);
void register_start(const std::string& name, Start start);

struct BotOptions {
  std::filesystem::path run{};  ///< A run folder or a policy file.
  std::string agent_id{};       ///< Empty: RLBOT_AGENT_ID.
  std::filesystem::path log{};  ///< If set, gets a line of JSON for each decision.
};

struct BotResult {
  std::int64_t packets = 0;
  Latency decisions{};  ///< From a packet's arrival to its answer, for packets on which the policy ran.
};

/// Plays through RLBot v5 at RLBOT_SERVER_IP and RLBOT_SERVER_PORT, until the server ends the connection. Throws
/// InputError before the match, and Error during it.
BotResult run_bot(const BotOptions& options);

}  // namespace rollick::rocket_league
