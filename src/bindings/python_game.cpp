#include "bindings/python_game.h"

#include <algorithm>
#include <cstring>

namespace rollick {
namespace {

/// States and arrays cross as bytes, whose sizes the package has checked.
class PythonGame final : public detail::ErasedGame {
 public:
  explicit PythonGame(const nb::object& adapter)
      : adapter_(share_object(adapter)),
        spec_{nb::cast<int>(adapter.attr("players")), nb::cast<int>(adapter.attr("moves")),
              nb::cast<int>(adapter.attr("observation_size"))},
        state_size_(nb::cast<std::size_t>(adapter.attr("state_size"))),
        has_chance_(nb::cast<bool>(adapter.attr("has_chance"))),
        traits_{nb::cast<bool>(adapter.attr("has_score")), nb::cast<bool>(adapter.attr("has_observer")),
                nb::cast<bool>(adapter.attr("hidden_information"))} {}

  const nb::object& adapter() const { return *adapter_; }

  GameSpec spec() const override { return spec_; }
  std::size_t state_size() const override { return state_size_; }
  bool has_chance() const override { return has_chance_; }
  detail::GameTraits traits() const override { return traits_; }
  bool one_thread() const override { return true; }

  void start(void* state) const override {
    with_python([&] { copy(adapter_->attr("start")(), state); });
  }
  int player(const void* state) const override { return ask<int>("player", state); }
  void legal_moves(const void* state, std::vector<int>& moves) const override {
    moves = ask<std::vector<int>>("legal_moves", state);
  }
  void play(void* state, int move) const override { fill(state, "play", state, move); }
  void returns(const void* state, std::span<float> out) const override { fill(out.data(), "returns", state); }
  void observe(const void* state, std::span<float> out) const override { fill(out.data(), "observe", state); }

  void chances(const void* state, std::vector<Chance>& outcomes) const override {
    for (const auto& [outcome, probability] : ask<std::vector<std::tuple<int, float>>>("chances", state))
      outcomes.push_back({outcome, probability});
  }
  void resolve(void* state, int outcome) const override { fill(state, "resolve", state, outcome); }
  void sample(void* state, Random& random) const override { fill(state, "sample", state, random.bits()); }

  std::string move_name(int move) const override {
    return with_python([&] { return nb::cast<std::string>(adapter_->attr("move_name")(move)); });
  }
  std::string board(const void* state) const override { return ask<std::string>("board", state); }
  bool parse(std::string_view text, void* state) const override {
    return with_python([&] {
      const nb::object parsed = adapter_->attr("parse")(nb::bytes(text.data(), text.size()));
      if (!parsed.is_none()) copy(parsed, state);
      return !parsed.is_none();
    });
  }
  float heuristic(const void* state, int seat) const override { return ask<float>("heuristic", state, seat); }
  float score(const void* state, int seat) const override { return ask<float>("score", state, seat); }
  int observer(const void* state) const override { return ask<int>("observer", state); }
  bool truncated(const void* state) const override { return ask<bool>("truncated", state); }

  void symmetry(void* state, std::span<int> moves, Random& random) const override {
    with_python([&] {
      const nb::object image = call("symmetry", state, random.bits());
      if (image.is_none()) return;
      copy(image[0], state);
      copy(image[1], moves.data());
    });
  }

 private:
  static void copy(const nb::object& from, void* to) {
    const auto bytes = nb::cast<nb::bytes>(from);
    std::memcpy(to, bytes.data(), bytes.size());
  }

  template <typename... More>
  nb::object call(const char* method, const void* state, More... more) const {
    return adapter_->attr(method)(nb::bytes(state, state_size_), more...);
  }

  template <typename Result, typename... More>
  Result ask(const char* method, const void* state, More... more) const {
    return with_python([&] { return nb::cast<Result>(call(method, state, more...)); });
  }

  template <typename... More>
  void fill(void* out, const char* method, const void* state, More... more) const {
    with_python([&] { copy(call(method, state, more...), out); });
  }

  SharedObject adapter_;
  GameSpec spec_;
  std::size_t state_size_;
  bool has_chance_;
  detail::GameTraits traits_;
};

}  // namespace

nb::object adapter_of(const Rules& rules) {
  const auto* game = dynamic_cast<const PythonGame*>(&rules.game());
  return game != nullptr ? game->adapter() : nb::none();
}

Rules rules_of(const nb::object& adapter) {
  return {nb::cast<std::string>(adapter.attr("name")), std::make_shared<PythonGame>(adapter)};
}

}  // namespace rollick
