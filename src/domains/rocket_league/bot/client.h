#pragma once

// RLBot v5's socket protocol. A frame is a big-endian 16-bit length and one FlatBuffer.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/os/connection.h"
#include "deploy/runner_access.h"
#include "domains/rocket_league/rules/actions.h"

namespace rollick::rocket_league {

struct GamePacket {
  enum class Phase : std::uint8_t { inactive, countdown, kickoff, active, goal, replay, paused, ended };
  enum class Air : std::uint8_t { on_ground, jumping, double_jumping, dodging, in_air };

  struct Player {
    Motion motion;
    Vector angles;  ///< Pitch, yaw and roll.
    Air air;
    float dodge_timeout;
    float demolished_timeout;
    bool supersonic;
    std::uint32_t team;
    float boost;
    Controls last_input;
    bool has_jumped;
    bool has_double_jumped;
    bool has_dodged;
    float dodge_elapsed;
  };

  struct Pad {
    std::uint8_t active;
    float seconds_since_taken;
  };

  std::vector<Player> players;
  std::vector<Pad> pads;
  std::vector<Motion> balls;
  Phase phase = Phase::inactive;
  std::uint32_t frame = 0;
};

struct FieldPad {
  Vector position;
  bool is_large;
};

/// A bot's end of the connection. It answers pings itself.
class RlbotClient {
 public:
  enum class Event { closed, game_packet, field, match, team, other };

  /// Connects, and says who it is. Throws Error.
  RlbotClient(const std::string& host, const std::string& port, const std::string& agent_id);
  RlbotClient(const RlbotClient&) = delete;
  RlbotClient& operator=(const RlbotClient&) = delete;
  ~RlbotClient();

  /// Waits for a message, and keeps its content for the accessors below. Throws Error if the message is damaged.
  Event next();

  /// Whether, within that time, `next` has something to return.
  bool wait(double seconds) const { return connection_.wait(seconds); }

  void send_ready();
  void send_input(std::uint32_t player, const Controls& controls);

  CallClock::time_point arrival() const { return arrival_; }
  const GamePacket& packet() const { return packet_; }
  const std::vector<FieldPad>& field() const { return field_; }
  const std::vector<std::uint32_t>& own_players() const { return own_players_; }

 private:
  struct SendBuffer;

  /// `write(builder)` returns the message's table.
  template <typename Write>
  void send(std::uint8_t tag, const Write& write);

  Connection connection_;
  std::unique_ptr<SendBuffer> send_buffer_;
  std::vector<unsigned char> frame_;
  CallClock::time_point arrival_;
  GamePacket packet_;
  std::vector<FieldPad> field_;
  std::vector<std::uint32_t> own_players_;
};

}  // namespace rollick::rocket_league
