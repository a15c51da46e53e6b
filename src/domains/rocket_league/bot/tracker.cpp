#include "domains/rocket_league/bot/tracker.h"

#include <algorithm>

#include "domains/rocket_league/rules/field.h"

namespace rollick::rocket_league {
namespace {

using Air = GamePacket::Air;

constexpr float shortest_boost = 0.1F;
constexpr float flip_window = 1.25F;
constexpr int grounded_jump_ticks = 6;  // The wheels still touch as the suspension stretches.

void orient(Car& car, const Vector& angles) {
  const auto [pitch, yaw, roll] = angles;
  const Vector ahead{std::cos(yaw), std::sin(yaw), 0};
  car.forward = {std::cos(pitch) * ahead.x, std::cos(pitch) * ahead.y, std::sin(pitch)};
  const Vector side{-ahead.y, ahead.x, 0};
  car.up = car.forward.cross(side) * std::cos(roll) - side * -std::sin(roll);
}

}  // namespace

void Tracker::Timers::tick(const GamePacket::Player& player) {
  const Controls& input = player.last_input;
  boosting = input.boost || (boosting > 0 && boosting < shortest_boost) ? boosting + tick_seconds : 0;
  handbrake = std::clamp(handbrake + (input.handbrake ? 5.0F : -2.0F) * tick_seconds, 0.0F, 1.0F);
  jump_ticks = player.air == Air::jumping ? jump_ticks + 1 : 0;
  in_air = player.has_jumped && player.air > Air::jumping ? in_air + tick_seconds : 0;
}

void Tracker::set_field(const std::vector<FieldPad>& pads) {
  pads_.clear();
  for (const FieldPad& pad : pads)
    pads_.push_back({pad_at(pad.position.x, pad.position.y), pad.is_large ? 10.0F : 4.0F});
}

const State& Tracker::update(const GamePacket& packet, std::uint32_t ticks) {
  constexpr std::uint32_t most_ticks = 600;
  state_.ball = packet.balls[0];
  state_.pads = {};
  for (std::size_t i = 0; i < std::min(pads_.size(), packet.pads.size()); ++i) {
    const auto& [place, away_seconds] = pads_[i];
    if (place && packet.pads[i].active == 0)
      state_.pads[*place] = std::max(away_seconds - packet.pads[i].seconds_since_taken, 0.0F);
  }
  state_.cars.resize(packet.players.size());
  timers_.resize(packet.players.size());
  for (std::size_t i = 0; i < packet.players.size(); ++i) {
    const GamePacket::Player& player = packet.players[i];
    Car& car = state_.cars[i];
    Timers& timers = timers_[i];
    const bool demolished = player.demolished_timeout > 0;
    if (car.respawn_seconds > 0 && !demolished) timers = {};
    for (std::uint32_t tick = 0; !demolished && tick < std::min(ticks, most_ticks); ++tick) timers.tick(player);
    if (timers.in_air > 0 && player.dodge_timeout >= 0 && player.dodge_timeout <= flip_window)
      timers.in_air = flip_window - player.dodge_timeout;
    static_cast<Motion&>(car) = player.motion;
    orient(car, player.angles);
    car.team = player.team == 0 ? 0 : 1;
    car.boost = player.boost;
    car.respawn_seconds = demolished ? player.demolished_timeout : 0;
    car.handbrake = timers.handbrake;
    car.air_seconds = timers.in_air;
    car.jumping = player.air == Air::jumping;
    car.on_ground = player.air == Air::on_ground || (car.jumping && timers.jump_ticks <= grounded_jump_ticks);
    car.boosting = timers.boosting > 0;
    car.supersonic = player.supersonic;
    car.holding_jump = player.last_input.jump;
    car.has_jumped = player.has_jumped;
    car.has_flipped = player.has_dodged;
    car.flipping = player.has_dodged && player.dodge_elapsed < flip_seconds;
    car.has_double_jumped = player.has_double_jumped;
  }
  return state_;
}

}  // namespace rollick::rocket_league
