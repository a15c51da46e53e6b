#include "domains/rocket_league/bot/client.h"

#include <flatbuffers/flatbuffers.h>

#include <array>
#include <cstring>

namespace rollick::rocket_league {
namespace {

// The tags of the unions CoreMessage and InterfaceMessage. The numbers in the readers below are their tables' slots.
enum FromCore : std::uint8_t {
  disconnect_signal = 1,
  game_packet = 2,
  field_info = 3,
  match_configuration = 4,
  controllable_team_info = 7,
  ping_request = 9
};
enum ToCore : std::uint8_t { player_input = 4, connection_settings = 9, init_complete = 12, ping_response = 15 };

struct Physics {
  Vector location;
  Vector rotation;
  Vector velocity;
  Vector angular_velocity;

  Motion motion() const { return {location, velocity, angular_velocity}; }
};

struct ControllerState {
  std::array<float, 5> axes;
  std::array<std::uint8_t, 4> buttons;
};

flatbuffers::voffset_t offset_of(int slot) {
  return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot));
}

/// A table whose every field is verified as it is read. An absent field is zeros.
class CheckedTable {
 public:
  CheckedTable(flatbuffers::Verifier& verifier, const flatbuffers::Table* table) : verifier_(verifier), table_(table) {
    require(table != nullptr && table->VerifyTableStart(verifier) && verifier.EndTable());
  }

  static void require(bool holds) {
    if (!holds) throw Error("the server sent a message that is not of RLBot v5's protocol");
  }

  template <typename T>
  T get(int slot) const {
    T value{};
    require(table_->VerifyField<T>(verifier_, offset_of(slot), 1));
    if (const std::uint8_t* bytes = table_->GetAddressOf(offset_of(slot))) std::memcpy(&value, bytes, sizeof(T));
    return value;
  }

  bool flag(int slot) const { return get<std::uint8_t>(slot) != 0; }
  CheckedTable table(int slot) const { return {verifier_, pointer<flatbuffers::Table>(slot)}; }

  /// Fills `all` with `read(table)` of each in a vector.
  template <typename T, typename Read>
  void tables(int slot, std::vector<T>& all, const Read& read) const {
    const auto* list = pointer<flatbuffers::Vector<flatbuffers::Offset<flatbuffers::Table>>>(slot);
    require(verifier_.VerifyVector(list));
    all.clear();
    for (flatbuffers::uoffset_t i = 0; list != nullptr && i < list->size(); ++i)
      all.push_back(read(CheckedTable(verifier_, list->Get(i))));
  }

  template <typename T>
  void structs(int slot, std::vector<T>& all) const {
    const auto* list = pointer<flatbuffers::Vector<const T*>>(slot);
    require(list == nullptr || verifier_.VerifyVectorOrString(reinterpret_cast<const std::uint8_t*>(list), sizeof(T)));
    all.resize(list != nullptr ? list->size() : 0);
    if (!all.empty()) std::memcpy(all.data(), list->Data(), all.size() * sizeof(T));
  }

 private:
  template <typename T>
  const T* pointer(int slot) const {
    require(table_->VerifyOffset(verifier_, offset_of(slot)));
    return table_->GetPointer<const T*>(offset_of(slot));
  }

  flatbuffers::Verifier& verifier_;
  const flatbuffers::Table* table_;
};

GamePacket::Player read_player(const CheckedTable& player) {
  const auto physics = player.get<Physics>(0);
  const auto [axes, buttons] = player.get<ControllerState>(15);
  return {
      .motion = physics.motion(),
      .angles = physics.rotation,
      .air = player.get<GamePacket::Air>(5),
      .dodge_timeout = player.get<float>(6),
      .demolished_timeout = player.get<float>(7),
      .supersonic = player.flag(8),
      .team = player.get<std::uint32_t>(11),
      .boost = player.get<float>(12),
      .last_input = {axes[0], axes[1], axes[2], axes[3], axes[4], buttons[0] != 0, buttons[1] != 0, buttons[2] != 0},
      .has_jumped = player.flag(16),
      .has_double_jumped = player.flag(17),
      .has_dodged = player.flag(18),
      .dodge_elapsed = player.get<float>(19)};
}

void read_packet(const CheckedTable& message, GamePacket& packet) {
  message.tables(0, packet.players, read_player);
  message.structs(1, packet.pads);
  message.tables(2, packet.balls, [](const CheckedTable& ball) { return ball.get<Physics>(0).motion(); });
  packet.phase = message.table(3).get<GamePacket::Phase>(4);
  packet.frame = message.table(3).get<std::uint32_t>(8);
}

}  // namespace

struct RlbotClient::SendBuffer {
  flatbuffers::FlatBufferBuilder builder;
  std::vector<unsigned char> frame;
};

template <typename Write>
void RlbotClient::send(std::uint8_t tag, const Write& write) {
  auto& [builder, frame] = *send_buffer_;
  builder.Clear();
  const flatbuffers::Offset<void> message(write(builder));
  const flatbuffers::uoffset_t root = builder.StartTable();
  builder.AddOffset(offset_of(1), message);
  builder.AddElement(offset_of(0), tag);
  builder.Finish(flatbuffers::Offset<void>(builder.EndTable(root)));
  const flatbuffers::uoffset_t size = builder.GetSize();
  frame.resize(2 + size);
  frame[0] = static_cast<unsigned char>(size >> 8);
  frame[1] = static_cast<unsigned char>(size);
  std::memcpy(&frame[2], builder.GetBufferPointer(), size);
  connection_.send(frame);  // If the server has gone, `next` finds that out.
}

RlbotClient::RlbotClient(const std::string& host, const std::string& port, const std::string& agent_id)
    : connection_(host, port), send_buffer_(std::make_unique<SendBuffer>()) {
  send(connection_settings, [&](flatbuffers::FlatBufferBuilder& out) {
    constexpr int close_between_matches = 3;
    const auto id = out.CreateString(agent_id);
    const flatbuffers::uoffset_t table = out.StartTable();
    out.AddOffset(offset_of(0), id);
    out.AddElement<std::uint8_t>(offset_of(close_between_matches), 1);
    return out.EndTable(table);
  });
}

RlbotClient::~RlbotClient() = default;

void RlbotClient::send_ready() {
  send(init_complete, [](flatbuffers::FlatBufferBuilder& out) { return out.EndTable(out.StartTable()); });
}

void RlbotClient::send_input(std::uint32_t player, const Controls& controls) {
  const auto byte = [](bool pressed) { return static_cast<std::uint8_t>(pressed); };
  const ControllerState state{{controls.throttle, controls.steer, controls.pitch, controls.yaw, controls.roll},
                              {byte(controls.jump), byte(controls.boost), byte(controls.handbrake), 0}};
  send(player_input, [&](flatbuffers::FlatBufferBuilder& out) {
    const flatbuffers::uoffset_t table = out.StartTable();
    out.AddElement(offset_of(0), player);
    out.AddStruct(offset_of(1), &state);
    return out.EndTable(table);
  });
}

RlbotClient::Event RlbotClient::next() {
  std::array<unsigned char, 2> length{};
  if (!connection_.receive(length)) return Event::closed;
  frame_.resize(std::size_t{length[0]} << 8 | length[1]);
  if (!connection_.receive(frame_)) return Event::closed;
  arrival_ = CallClock::now();
  flatbuffers::Verifier verifier(frame_.data(), frame_.size());
  CheckedTable::require(verifier.VerifyOffset(0) != 0);
  const CheckedTable root(verifier, flatbuffers::GetRoot<flatbuffers::Table>(frame_.data()));
  switch (root.get<std::uint8_t>(0)) {
    case disconnect_signal:
      return Event::closed;
    case game_packet:
      read_packet(root.table(1), packet_);
      return Event::game_packet;
    case field_info:
      root.table(1).tables(0, field_, [](const CheckedTable& pad) {
        return FieldPad{pad.get<Vector>(0), pad.flag(1)};
      });
      return Event::field;
    case match_configuration:
      return Event::match;
    case controllable_team_info:
      root.table(1).tables(1, own_players_, [](const CheckedTable& own) { return own.get<std::uint32_t>(0); });
      return Event::team;
    case ping_request:
      send(ping_response, [cookie = root.table(1).get<std::uint64_t>(0)](flatbuffers::FlatBufferBuilder& out) {
        const flatbuffers::uoffset_t table = out.StartTable();
        out.AddElement(offset_of(0), cookie);
        return out.EndTable(table);
      });
      return Event::other;
    default:
      return Event::other;
  }
}

}  // namespace rollick::rocket_league
