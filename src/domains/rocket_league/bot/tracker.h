#pragma once

#include <optional>
#include <vector>

#include "domains/rocket_league/bot/client.h"

namespace rollick::rocket_league {

/// Turns the game's packets into the states that training saw. It works out from earlier packets what a single packet
/// lacks.
class Tracker {
 public:
  /// A pad that the standard field has no place for is ignored.
  void set_field(const std::vector<FieldPad>& pads);

  /// `packet` has a ball, and comes `ticks` after the last. Its last inputs are taken to have held for all of those
  /// ticks.
  const State& update(const GamePacket& packet, std::uint32_t ticks);

  /// Call it when the cars have been put in new places.
  void reset() { timers_.clear(); }

 private:
  struct Timers {
    float boosting = 0;
    float handbrake = 0;
    float in_air = 0;
    int jump_ticks = 0;

    void tick(const GamePacket::Player& player);
  };

  struct Pad {
    std::optional<std::size_t> place;
    float away_seconds;
  };

  std::vector<Pad> pads_;
  std::vector<Timers> timers_;
  State state_;
};

}  // namespace rollick::rocket_league
