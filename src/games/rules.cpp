#include "games/rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/compiler.h"
#include "core/text.h"

namespace rollick {

Rules::Rules(std::string name, std::shared_ptr<const detail::ErasedGame> game, const std::string& more_identity,
             bool has_traits)
    : name_(std::move(name)),
      game_(std::move(game)),
      spec_(game_->spec()),
      traits_(has_traits ? game_->traits() : detail::GameTraits()),
      state_size_(game_->state_size()) {
  spec_.identity += more_identity;
  const auto require = [this](const char* what, std::int64_t count, std::int64_t most) {
    if (count < 1 || count > most)
      throw InputError(fmt::format("{}: {} must be from 1 to {}, but is {}", name_, what, with_commas(most), count));
  };
  require("players", spec_.players, 64);
  require("moves", spec_.moves, 1 << 24);
  require("observation_size", spec_.observation_size, 1 << 24);
  require("the size of a state", static_cast<std::int64_t>(state_size_), 1 << 24);
}

Rules Rules::with_score(float share) const {
  Rules scored = *this;
  scored.score_share_ = share;
  return scored;
}

void Rules::fail(const std::string& problem) const { throw Error(fmt::format("{} gave {}", name_, problem)); }

int Rules::player(const void* state) const {
  const int mover = game_->player(state);
  if (mover < game_over || mover >= spec_.players)
    fail(fmt::format("the player {}, but has only 0 to {}", mover, spec_.players - 1));
  return mover;
}

int Rules::observer(const void* state) const {
  if (const int mover = player(state); mover != chance_player) return mover;
  const int seat = game_->observer(state);
  if (seat < 0 || seat >= spec_.players)
    fail(fmt::format("the observer {}, but has only 0 to {}", seat, spec_.players - 1));
  return seat;
}

void Rules::legal_moves(const void* state, std::vector<int>& out) const {
  out.clear();
  game_->legal_moves(state, out);
  if (out.empty()) fail("no legal move in a game that has not ended");
  for (const int move : out) {
    if (move < 0 || move >= spec_.moves) fail(fmt::format("the move {}, but has only 0 to {}", move, spec_.moves - 1));
  }
}

void Rules::chances(const void* state, std::vector<Chance>& out) const {
  out.clear();
  game_->chances(state, out);
  double total = 0;
  float least = 1;
  for (const Chance& chance : out) {
    total += chance.probability;
    least = std::min(least, chance.probability);
  }
  if (least < 0) total = NAN;
  if (!out.empty() && !(std::abs(total - 1) < 1e-3)) fail(fmt::format("chances that add up to {:.4g}, not 1", total));
  if (least == 0) std::erase_if(out, [](const Chance& chance) { return chance.probability == 0; });
}

void Rules::returns(const void* state, std::span<float> out) const {
  std::fill(out.begin(), out.end(), 0.0F);
  game_->returns(state, out);
  for (const float value : out) {
    if (!(std::abs(value) <= 1)) fail(fmt::format("a return of {}, which is not from -1 to 1", value));
  }
  for (std::size_t seat = 0; score_share_ > 0 && seat < out.size(); ++seat) {
    const float score = game_->score(state, static_cast<int>(seat));
    if (!(std::abs(score) <= 1))
      fail(fmt::format("a score of {}, but a score is the margin of a win or loss, from -1 to 1", score));
    out[seat] += score_share_ * (score - out[seat]);
  }
}

void Rules::observe(const void* state, float* out) const {
  std::fill_n(out, observation_size(), 0.0F);
  game_->observe(state, {out, observation_size()});
}

std::size_t Rules::sample_chance(void* state, Random& random, std::vector<Chance>& listed) const {
  chances(state, listed);
  return detail::ErasedGame::draw_chance(*game_, state, random, listed);
}

int Rules::advance_to_decision(void* state, Random& random) const {
  ROLLICK_THREAD_LOCAL(std::vector<Chance>, outcomes);
  for (std::size_t length = 0;; check_length(++length)) {
    const int mover = player(state);
    if (mover != chance_player) return mover;
    sample_chance(state, random, outcomes);
  }
}

GameState Rules::start(Random& random) const {
  GameState state(state_size_);
  game_->start(state.data());
  if (advance_to_decision(state.data(), random) == game_over) fail("a game that is over before anyone has moved");
  return state;
}

void Rules::check_length(std::size_t moves) const {
  if (moves > detail::max_game_length)
    fail(fmt::format("a game that has not ended after {} moves", with_commas(detail::max_game_length)));
}

}  // namespace rollick
