// Games, search and matches. A state crosses as bytes that the engine made.

#include <algorithm>
#include <utility>

#include "bindings/python_env.h"
#include "bindings/python_game.h"
#include "commands/games.h"
#include "core/os/system.h"
#include "envs/registry.h"

namespace rollick {
namespace {

/// A `rollick.games._Batches`.
class PythonEvaluator final : public Evaluator {
 public:
  PythonEvaluator(SharedObject batches, std::size_t moves) : batches_(std::move(batches)), moves_(moves) {}

  void run(ConstMatrixView observations, std::span<Leaf* const> leaves, MatrixView outputs) override {
    with_python([&] {
      const auto [seen, masks] =
          nb::cast<std::tuple<Rows<float>, Rows<bool>>>(batches_->attr("prepare")(observations.rows), false);
      for (std::size_t row = 0; row < observations.rows; ++row) {
        std::copy_n(observations[row], observations.columns, view_of(seen)[row]);
        for (const Branch& branch : leaves[row]->branches) view_of(masks)[row][branch.move] = true;
      }
      const auto answer = nb::cast<Rows<const float>>(batches_->attr("evaluate")());
      for (std::size_t row = 0; row < outputs.rows; ++row) {
        std::copy_n(view_of(answer)[row], answer.shape(1), outputs[row]);
        if (answer.shape(1) < outputs.columns) share_opposite(outputs.row(row).subspan(moves_));
      }
    });
  }

 private:
  SharedObject batches_;
  std::size_t moves_;
};

GameState state_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.c_str() + bytes.size()}; }
nb::bytes bytes_from(const GameState& state) { return nb::bytes(state.data(), state.size()); }

/// A function from a state's bytes to a move, or to the reason why it forfeits.
class PythonPlayer final : public OutsidePlayer {
 public:
  explicit PythonPlayer(SharedObject function) : function_(std::move(function)) {}

  int choose(Turn& turn) override {
    return with_python([&] {
      const nb::object answer = (*function_)(bytes_from(*turn.state));
      if (nb::isinstance<nb::str>(answer)) turn.forfeit = nb::cast<std::string>(answer);
      return turn.forfeit.empty() ? nb::cast<int>(answer) : 0;
    });
  }

 private:
  SharedObject function_;
};

nb::list search_states(const Rules& rules, const Strategy& strategy, const std::vector<nb::bytes>& states,
                       std::uint64_t seed, std::size_t threads) {
  std::vector<Position> positions;
  positions.reserve(states.size());
  for (const nb::bytes& state : states)
    positions.push_back({{}, "position " + std::to_string(positions.size()), state_of(state)});
  const Analysis analysis = interruptibly([&] {
    ThreadPool pool(threads > 0 ? threads : usable_cores());
    Analysis found = analyze(rules, strategy, positions, seed, pool);
    finish_turns(rules, strategy, positions, seed, pool, found.decisions);
    return found;
  });
  nb::list all;
  for (const Decision& decision : analysis.decisions) {
    nb::list choices;
    for (const auto& [move, share, visits, value] : decision.choices)
      choices.append(nb::make_tuple(move, share, visits, value));
    all.append(nb::make_tuple(decision.best, decision.values, decision.solved, choices, decision.variation));
  }
  return all;
}

nb::tuple match(const Rules& rules, const Strategy& first, const Strategy& second, std::size_t games,
                std::optional<std::size_t> opening, std::uint64_t seed, std::size_t threads,
                const std::optional<Path>& record, const std::pair<std::string, std::string>& names) {
  if (record) check_record_path(*record);
  const MatchResult result = interruptibly([&] {
    ThreadPool pool(threads > 0 ? threads : usable_cores());
    return play_match(rules, first, second, {games, seed, opening, {}, record.has_value()}, pool);
  });
  notice_forfeits(result, {names.first, names.second});
  if (record) write_chosen_file(*record, records_text(rules, result, {names.first, names.second}));
  nb::list seats;
  for (const MatchResult::Seat& seat : result.by_seat) seats.append(nb::make_tuple(seat.wins, seat.draws, seat.losses));
  const Estimate score = result.score();
  const Estimate elo = result.elo();
  return nb::make_tuple(games, result.wins, result.draws, result.losses, score.value,
                        nb::make_tuple(score.low, score.high), elo.value, nb::make_tuple(elo.low, elo.high),
                        nb::make_tuple(result.mean_returns[0], result.mean_returns[1]), nb::tuple(seats),
                        result.forfeits.size());
}

nb::bytes after_move(const Rules& rules, const nb::bytes& before, int move, std::uint64_t seed) {
  GameState state = state_of(before);
  Random random = generator(seed, 0, Purpose::game_chance);
  const std::vector<int> legal = sorted_moves(rules, state.data());
  if (!std::binary_search(legal.begin(), legal.end(), move))
    throw InputError(std::to_string(move) + " is not a legal move here");
  rules.game().play(state.data(), move);
  rules.advance_to_decision(state.data(), random);
  return bytes_from(state);
}

void bind_positions(nb::class_<Rules>& type) {
  type.def("read",
           [](const Rules& rules, const std::string& text, std::uint64_t seed) {
             Random random = generator(seed, 0, Purpose::game_chance);
             return bytes_from(read_position(rules, text, random));
           })
      .def("play", after_move)
      .def("read_move", [](const Rules& rules, const nb::bytes& state,
                           const std::string& name) { return read_move(rules, state_of(state).data(), name); })
      .def("player", [](const Rules& rules, const nb::bytes& state) { return rules.player(state_of(state).data()); })
      .def("legal_moves",
           [](const Rules& rules, const nb::bytes& state) { return sorted_moves(rules, state_of(state).data()); })
      .def("board",
           [](const Rules& rules, const nb::bytes& state) { return rules.game().board(state_of(state).data()); })
      .def("returns",
           [](const Rules& rules, const nb::bytes& state) {
             std::vector<float> each(rules.players());
             rules.returns(state_of(state).data(), each);
             return each;
           })
      .def("observe", [](const Rules& rules, const nb::bytes& state) {
        std::vector<float> numbers(rules.observation_size());
        rules.observe(state_of(state).data(), numbers.data());
        return numbers;
      });
}

}  // namespace

void bind_games(nb::module_& module) {
  const nb::class_<Strategy> strategy(module, "Strategy");
  nb::class_<Rules> rules(module, "Rules");
  rules.def_prop_ro("players", &Rules::players)
      .def_prop_ro("moves", &Rules::moves)
      .def_prop_ro("observation_size", &Rules::observation_size)
      .def("move_name", [](const Rules& self, int move) { return self.game().move_name(move); })
      .def("strategy", [](const Rules& self, const std::string& player,
                          const std::string& options) { return strategy_for(player, self, settings_from(options)); })
      .def("evaluating",
           [](const Rules& self, const nb::object& batches, const std::string& options) {
             const auto make = [shared = share_object(batches), moves = self.moves()] {
               return std::make_unique<PythonEvaluator>(shared, moves);
             };
             return Strategy{Strategy::Kind::search, search_for_playing(settings_from(options)), make, true};
           })
      .def("calling",
           [](const Rules&, const nb::object& function) {
             const auto make = [shared = share_object(function)] { return std::make_unique<PythonPlayer>(shared); };
             return Strategy{.kind = Strategy::Kind::outside, .one_thread = true, .make_outside = make};
           })
      .def_prop_ro("adapter", adapter_of)
      .def("search", search_states)
      .def("match", match, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg());
  bind_positions(rules);
  module.def(
      "open_game",
      [](const std::string& name, const nb::object& source, const std::string& options) {
        return open_game(choice_of(name, source), settings_from(options));
      },
      nb::arg(), nb::arg().none(), nb::arg());
  module.def("game_names", game_names);
}

}  // namespace rollick
