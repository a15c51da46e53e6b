// The env's Arena, on RocketSim.

#include <RocketSim.h>

#include <array>
#include <cstring>
#include <mutex>
#include <set>
#include <utility>

#include "domains/rocket_league/env/physics.h"
#include "domains/rocket_league/rules/field.h"

namespace rollick::rocket_league {
namespace {

namespace sim = RocketSim;

sim::Vec to_sim(const Vector& vector) { return {vector.x, vector.y, vector.z}; }
Vector from_sim(const sim::Vec& vector) { return {vector.x, vector.y, vector.z}; }
Motion motion_of(const sim::PhysState& state) {
  return {from_sim(state.pos), from_sim(state.vel), from_sim(state.angVel)};
}

void set_motion(sim::PhysState& state, const Motion& motion) {
  state.pos = to_sim(motion.position);
  state.vel = to_sim(motion.velocity);
  state.angVel = to_sim(motion.spin);
}

void read_car(const sim::CarState& from, Car& car) {
  static_cast<Motion&>(car) = motion_of(from);
  car.forward = from_sim(from.rotMat.forward);
  car.up = from_sim(from.rotMat.up);
  car.boost = from.boost;
  car.respawn_seconds = from.demoRespawnTimer;
  car.handbrake = from.handbrakeVal;
  car.air_seconds = from.airTimeSinceJump;
  car.on_ground = from.isOnGround;
  car.boosting = from.timeSpentBoosting > 0;
  car.supersonic = from.isSupersonic;
  car.holding_jump = from.lastControls.jump;
  car.has_jumped = from.hasJumped;
  car.jumping = from.isJumping;
  car.has_flipped = from.hasFlipped;
  car.flipping = from.hasFlipped && from.flipTime < flip_seconds;
  car.has_double_jumped = from.hasDoubleJumped;
}

/// Making an arena writes a global of Bullet's.
std::mutex making_mutex;

class RocketSimArena final : public Arena {
 public:
  explicit RocketSimArena(std::size_t team_size) : touched_(2 * team_size) {
    const std::lock_guard lock(making_mutex);
    // Many light arenas stay in cache, and step faster than heavy ones.
    arena_.reset(sim::Arena::Create(sim::GameMode::SOCCAR, {.memWeightMode = sim::ArenaMemWeightMode::LIGHT}));
    // RocketSim goes through its cars in a hash set of pointers. With one bucket, that order does not depend on them.
    arena_->_cars.max_load_factor(1000);
    for (std::size_t i = 0; i < 2 * team_size; ++i)
      cars_.push_back(arena_->AddCar(i < team_size ? sim::Team::BLUE : sim::Team::ORANGE));
    for (sim::BoostPad* pad : arena_->GetBoostPads())
      pads_.at(pad_at(pad->config.pos.x, pad->config.pos.y).value_or(pads_.size())) = pad;
    arena_->SetBallTouchCallback([](sim::Arena*, sim::Car* car,
                                    void* self) { static_cast<RocketSimArena*>(self)->touched_[car->id - 1] = true; },
                                 this);
    arena_->SetGoalScoreCallback(
        [](sim::Arena*, sim::Team team, void* self) {
          static_cast<RocketSimArena*>(self)->scorer_ = static_cast<int>(team);
        },
        this);
  }

  void set(const State& state) override {
    sim::BallState ball;
    set_motion(ball, state.ball);
    arena_->ball->SetState(ball);
    for (std::size_t i = 0; i < cars_.size(); ++i) {
      const Car& car = state.cars[i];
      const Vector forward = car.forward.direction();
      const Vector right = car.up.cross(forward).direction();
      sim::CarState placed;
      set_motion(placed, car);
      placed.rotMat = {to_sim(forward), to_sim(right), to_sim(forward.cross(right))};
      placed.boost = car.boost;
      placed.isOnGround = car.on_ground;
      cars_[i]->SetState(placed);
      cars_[i]->_rigidBody.updateInertiaTensor();
    }
    for (std::size_t i = 0; i < pads_.size(); ++i)
      pads_[i]->SetState({.isActive = state.pads[i] == 0, .cooldown = state.pads[i]});
    // Only here does a resting body move. Otherwise Bullet would work out the walls' bounds again in every tick.
    arena_->_bulletWorld.setForceUpdateAllAabbs(true);
    arena_->_bulletWorld.updateAabbs();
    arena_->_bulletWorld.setForceUpdateAllAabbs(false);
  }

  void advance(std::span<const Controls> controls, std::size_t ticks, std::uint32_t seed) override {
    for (std::size_t i = 0; i < cars_.size(); ++i) {
      const auto& [throttle, steer, pitch, yaw, roll, jump, boost, handbrake] = controls[i];
      cars_[i]->controls = {throttle, steer, pitch, yaw, roll, boost, jump, handbrake};
    }
    sim::Math::GetRandEngine().seed(seed);
    arena_->Step(static_cast<int>(ticks));
  }

  void read(State& state) override {
    state.ball = motion_of(arena_->ball->GetState());
    state.scorer = std::exchange(scorer_, -1);
    for (std::size_t i = 0; i < cars_.size(); ++i) {
      read_car(cars_[i]->GetState(), state.cars[i]);
      state.cars[i].team = static_cast<int>(cars_[i]->team);
      state.cars[i].touched = touched_[i];
      touched_[i] = false;
    }
    for (std::size_t i = 0; i < pads_.size(); ++i) state.pads[i] = pads_[i]->GetState().cooldown;
  }

 private:
  std::unique_ptr<sim::Arena> arena_;
  std::vector<sim::Car*> cars_;
  std::array<sim::BoostPad*, 34> pads_{};
  std::vector<bool> touched_;
  int scorer_ = -1;
};

/// RocketSim cannot be initialised again after it has read a bad mesh.
bool are_sound(const std::vector<sim::FileData>& meshes) {
  std::set<std::uint32_t> hashes;
  for (const sim::FileData& bytes : meshes) {
    sim::DataStreamIn stream;
    stream.data = bytes;
    sim::CollisionMeshFile mesh;
    try {
      mesh.ReadFromStream(stream);
    } catch (const std::runtime_error&) {
      return false;
    }
    hashes.insert(mesh.hash);
  }
  return hashes.size() == meshes.size();
}

}  // namespace

extern "C" void rollick_module(PhysicsHost& host) {
  if (std::strcmp(host.build, PhysicsHost().build) != 0) return;
  std::vector<sim::FileData> meshes;
  meshes.reserve(host.meshes.size());
  for (const std::string& bytes : host.meshes) meshes.emplace_back(bytes.begin(), bytes.end());
  host.meshes_damaged = !are_sound(meshes);
  if (host.meshes_damaged) return;
  sim::InitFromMem({{sim::GameMode::SOCCAR, meshes}});
  host.make = [](std::size_t team_size) -> std::unique_ptr<Arena> {
    return std::make_unique<RocketSimArena>(team_size);
  };
}

}  // namespace rollick::rocket_league
