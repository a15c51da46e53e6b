#include "domains/rocket_league/bot/bot.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/stored_policy.h"
#include "core/modules.h"
#include "core/os/system.h"
#include "core/text.h"
#include "domains/rocket_league/bot/tracker.h"
#include "domains/rocket_league/env/options.h"
#include "train/run_folder.h"

namespace rollick::rocket_league {
namespace {

std::string with_commas_between(std::span<const float> numbers) {
  std::string text;
  for (const float number : numbers) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
  return text;
}

/// A policy, with the observation and timing that it was trained with.
struct BotPolicy {
  explicit BotPolicy(const StoredPolicy& stored)
      : runner(RunnerAccess::make(for_this_game(stored), stored.source, {.threads = 1})) {
    Options options;
    interface.declare(options);
    for (const Setting& setting : parse_toml(stored.policy.options, stored.source)) {
      if (options.has_role(setting.name, Role::interface)) options.set(setting, Origin::user);
    }
    observation = interface.checked_observation();
    if (observation.size != runner.observation_size() ||
        stored.policy.spaces.actions != ActionSpace::discrete(action_count))
      throw InputError(fmt::format("{} does not fit its observation {}, or the table of actions", stored.source,
                                   in_quotes(interface.observation)));
  }

  static const Policy& for_this_game(const StoredPolicy& stored) {
    if (stored.policy.env == env_name) return stored.policy;
    throw InputError(fmt::format("{} was trained on {}, but a bot needs a policy for {}", stored.source,
                                 in_quotes(stored.policy.env), env_name));
  }

  Runner runner;
  Interface interface;
  Observation observation;
};

/// Drives one car.
class CarController {
 public:
  CarController(const BotPolicy& policy, std::uint32_t player)
      : policy_(policy),
        player_(player),
        observation_(policy.observation.size),
        recurrent_state_(policy.runner.state_size()) {}

  void stop() {
    current_ = next_ = {};
    started_ = false;
    std::ranges::fill(recurrent_state_, 0.0F);
  }

  /// Returns whether the policy ran.
  bool control(const State& state, std::uint32_t frame, RlbotClient& client) {
    if (player_ >= state.cars.size()) return false;
    const bool decides = !started_ || frame - decided_at_ >= policy_.interface.tick_skip;
    if (decides) decide(state, frame);
    if (frame - decided_at_ + 1 >= policy_.interface.action_delay) current_ = next_;  // An input lands a tick late.
    send(client);
    return decides;
  }

  void send(RlbotClient& client) const { client.send_input(player_, current_); }

  std::string last_decision() const {
    return fmt::format("{{\"frame\":{},\"player\":{},\"action\":{},\"observation\":[{}]}}\n", decided_at_, player_,
                       action_[0], with_commas_between(observation_));
  }

 private:
  void decide(const State& state, std::uint32_t frame) {
    std::ranges::fill(observation_, 0.0F);
    policy_.observation.write(state, player_, observation_);
    const std::span<const std::uint8_t> mask = useful_actions(state.cars[player_]);
    policy_.runner.act(observation_, action_, mask.first(policy_.runner.needs_mask() ? action_count : 0),
                       recurrent_state_);
    current_ = std::exchange(next_, action_table()[static_cast<std::size_t>(action_[0])]);
    decided_at_ = frame;
    started_ = true;
  }

  const BotPolicy& policy_;
  std::uint32_t player_;
  std::vector<float> observation_;
  std::vector<float> recurrent_state_;
  std::array<float, 1> action_{};
  Controls current_;
  Controls next_;
  bool started_ = false;
  std::uint32_t decided_at_ = 0;
};

/// The three messages that open a match come in any order. False if the server has gone. For an agent id that it does
/// not know, RLBot sends no team, and says so only in its own log.
bool await_match(RlbotClient& client) {
  using Event = RlbotClient::Event;
  constexpr double seconds_for_team = 5;
  std::vector<Event> awaited{Event::field, Event::match, Event::team};
  Stopwatch since_last_awaited;
  while (!awaited.empty()) {
    if (awaited == std::vector{Event::team} && !client.wait(seconds_for_team - since_last_awaited.seconds())) break;
    const Event event = client.next();
    if (event == Event::closed) return false;
    if (std::erase(awaited, event) > 0) since_last_awaited = {};
  }
  return true;
}

BotResult run_controllers(const BotPolicy& policy, RlbotClient& client, std::optional<AppendFile>& log) {
  using Phase = GamePacket::Phase;
  std::vector<CarController> controllers;
  for (const std::uint32_t player : client.own_players()) controllers.emplace_back(policy, player);
  Tracker tracker;
  tracker.set_field(client.field());
  client.send_ready();
  BotResult result;
  Histogram nanoseconds;
  std::optional<std::uint32_t> last_frame;
  for (RlbotClient::Event event = client.next(); event != RlbotClient::Event::closed; event = client.next()) {
    if (event == RlbotClient::Event::field) tracker.set_field(client.field());
    if (event != RlbotClient::Event::game_packet) continue;
    ++result.packets;
    const GamePacket& packet = client.packet();
    const std::uint32_t earlier = std::exchange(last_frame, packet.frame).value_or(packet.frame);
    const bool is_live = (packet.phase == Phase::kickoff || packet.phase == Phase::active) && !packet.balls.empty();
    if (packet.frame < earlier || (!is_live && packet.phase != Phase::paused)) {
      tracker.reset();
      for (CarController& controller : controllers) controller.stop();
    }
    if (!is_live) {
      for (const CarController& controller : controllers) controller.send(client);
      continue;
    }
    const State& state = tracker.update(packet, packet.frame - std::min(earlier, packet.frame));
    for (CarController& controller : controllers) {
      if (!controller.control(state, packet.frame, client)) continue;
      nanoseconds.add(nanoseconds_since(client.arrival()));
      if (log) log->append(controller.last_decision());
    }
  }
  result.decisions = latency_of(nanoseconds);
  return result;
}

/// This rollick's program: in a build folder, an installation or a Python environment. Otherwise the path must have it.
std::string own_program() {
  constexpr int deepest = 6;
  const Path name = on_windows ? "rollick.exe" : "rollick";
  std::error_code ignored;
  Path folder = runtime_library().parent_path();
  if (std::filesystem::is_regular_file(folder / name, ignored)) return (folder / name).string();
  for (int level = 0; level < deepest; ++level, folder = folder.parent_path()) {
    for (const Path& program : {folder / "bin" / name, folder / "Scripts" / name}) {
      if (std::filesystem::is_regular_file(program, ignored)) return program.string();
    }
  }
  return "rollick";
}

}  // namespace

BotResult run_bot(const BotOptions& options) {
  const BotPolicy policy(StoredPolicy::read(options.run));
  const std::string agent_id =
      options.agent_id.empty() ? environment_variable("RLBOT_AGENT_ID").value_or("") : options.agent_id;
  if (agent_id.empty() || agent_id.size() > 1000) {
    throw InputError(
        "a bot needs an agent id, which RLBot sets as RLBOT_AGENT_ID when it starts the bot; 'rollick bot RUN --out "
        "FOLDER' "
        "writes a folder for that, or give --agent-id");
  }
  const std::int64_t port =
      read_count("RLBOT_SERVER_PORT", environment_variable("RLBOT_SERVER_PORT").value_or("23234"), {1, 65'535});
  if (!options.log.empty() && (options.log.extension() != ".jsonl" || RunFiles::owns(options.log)))
    throw InputError(fmt::format("the log is a .jsonl file that is no run's own, but got {}", options.log.string()));
  RlbotClient client(environment_variable("RLBOT_SERVER_IP").value_or("127.0.0.1"), std::to_string(port), agent_id);
  std::optional<AppendFile> log;
  if (!options.log.empty()) log.emplace(options.log, 0);
  if (!await_match(client)) return {};
  if (client.own_players().empty())
    throw InputError(
        fmt::format("the match has no car for the agent id {}; give the agent_id of a bot in the match that no other "
                    "process drives",
                    in_quotes(agent_id)));
  return run_controllers(policy, client, log);
}

Path write_bot_folder(const Path& run, const Path& folder, std::string agent_id) {
  const StoredPolicy stored = StoredPolicy::read(run);
  const BotPolicy policy(stored);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error || !std::filesystem::is_empty(folder, error))
    throw InputError(fmt::format("{} is not a new or empty folder; choose another --out", folder.string()));
  const std::string name = std::filesystem::canonical(folder).filename().string();
  if (agent_id.empty()) agent_id = "rollick/" + name;
  // On the other system, the path must have rollick. Without `call`, cmd.exe may drop a command's first quote.
  const std::string for_windows = on_windows ? "call " + windows_word(own_program()) : "rollick";
  const std::string for_linux = on_windows ? "rollick" : posix_word(own_program());
  const auto command = [](const std::string& program) {
    return toml_string(fmt::format("{} bot {}", program, last_policy_name));
  };
  write_policy(folder / last_policy_name, stored.policy);
  write_file_atomically(
      folder / "bot.toml",
      fmt::format("[settings]\nname = {}\nagent_id = {}\nrun_command = {}\nrun_command_linux = "
                  "{}\n\n[details]\ndescription = {}\n",
                  toml_string(name), toml_string(agent_id), command(for_windows), command(for_linux),
                  toml_string(fmt::format("Trained by rollick for {} steps.", with_commas(stored.policy.steps)))));
  return folder / "bot.toml";
}

}  // namespace rollick::rocket_league
