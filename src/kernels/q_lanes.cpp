#include "kernels/q_lanes.h"

#include <bit>
#include <cstring>

#include "rollick/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/q_lanes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rollick::kernels::HWY_NAMESPACE {

constexpr hn::RebindToSigned<Tag> index_tag;
constexpr hn::ScalableTag<std::uint64_t> bits_tag;
using Bits = hn::Vec<decltype(bits_tag)>;

/// What one stage of a step leaves for the next. Each stage goes through all the lanes, so none waits for its own
/// stores, and tables are read and written by plain moves, which beat gathers and scatters.
struct alignas(cache_line) QStages {
  std::array<QLanes::Lanes<float>, 4> own_row;
  std::array<float, 4 * most_q_lanes> next_rows;
  QLanes::Lanes<std::uint32_t> choices;  ///< Which twelfth of the best moves is taken, plus 16 to explore.
  QLanes::Lanes<std::uint32_t> turns;
  QLanes::Lanes<std::int32_t> moves;
  QLanes::Lanes<std::int32_t> transitions;
  QLanes::Lanes<std::int32_t> places;  ///< Of the transition, and then of the value to update.
  QLanes::Lanes<float> updated;
};

/// Random::bits.
HWY_INLINE Bits next_bits(std::array<QLanes::Lanes<std::uint64_t>, 4>& state, std::size_t lane) {
  const Bits a = hn::Load(bits_tag, &state[0][lane]);
  const Bits b = hn::Load(bits_tag, &state[1][lane]);
  const Bits d = hn::Load(bits_tag, &state[3][lane]);
  const Bits c = hn::Xor(hn::Load(bits_tag, &state[2][lane]), a);
  hn::Store(hn::Xor(a, hn::Xor(d, b)), bits_tag, &state[0][lane]);
  hn::Store(hn::Xor(b, c), bits_tag, &state[1][lane]);
  hn::Store(hn::Xor(c, hn::ShiftLeft<17>(b)), bits_tag, &state[2][lane]);
  hn::Store(hn::RotateRight<64 - 45>(hn::Xor(d, b)), bits_tag, &state[3][lane]);
  return hn::RotateRight<64 - 23>(a + d) + a;
}

// A difference of numbers below 2^63 has its top bit set if it is negative.
HWY_INLINE void draw_choices(const FourMoves& env, QLanes& agents, QStages& stages) {
  const hn::Rebind<std::uint32_t, decltype(bits_tag)> half_tag;
  const auto constant = [](std::uint64_t value) ROLLICK_INLINE_LAMBDA { return hn::Set(bits_tag, value); };
  const std::size_t count = agents.count;
  for (std::size_t lane = 0; lane < count; lane += hn::Lanes(bits_tag)) {
    const Bits draw = next_bits(agents.action_randoms, lane);
    const Bits high = hn::ShiftRight<32>(draw);
    const Bits below = hn::And(draw, constant(0xffffffff)) - hn::Load(bits_tag, &agents.thresholds[lane]);
    const Bits choice = hn::OrAnd(hn::ShiftRight<30>(high + high + high), hn::ShiftRight<59>(below), constant(16));
    hn::Store(hn::TruncateTo(half_tag, choice), half_tag, &stages.choices[lane]);
  }
  for (std::size_t lane = 0; env.slip > 0 && lane < count; lane += hn::Lanes(bits_tag)) {
    const Bits draw = hn::ShiftRight<1>(next_bits(agents.env_randoms, lane));
    const Bits slips = hn::ShiftRight<63>(draw - constant(env.slip));
    hn::Store(hn::TruncateTo(half_tag, slips + hn::ShiftLeft<1>(hn::And(slips, draw))), half_tag, &stages.turns[lane]);
  }
}

HWY_INLINE auto load_indices(const void* from) { return hn::Load(index_tag, static_cast<const std::int32_t*>(from)); }
HWY_INLINE auto index_of(std::int32_t value) { return hn::Set(index_tag, value); }

HWY_INLINE void choose_moves(QLanes& agents, QStages& stages) {
  for (std::size_t lane = 0, count = agents.count; lane < count; lane += lanes) {
    Vector row[4];
    ROLLICK_UNROLL
    for (std::size_t move = 0; move < 4; ++move) row[move] = load(&stages.own_row[move][lane]);
    const auto choice = load_indices(&stages.choices[lane]);
    const Vector best = hn::Max(hn::Max(row[0], row[1]), hn::Max(row[2], row[3]));
    const Vector enough = hn::IfThenElse(hn::RebindMask(tag, choice > index_of(15)), splat(-INFINITY), best);
    Vector candidates[4];  // Up to and with each move.
    ROLLICK_UNROLL
    for (std::size_t move = 0; move < 4; ++move) {
      const Vector own = hn::IfThenElseZero(row[move] >= enough, splat(1));
      candidates[move] = move == 0 ? own : candidates[move - 1] + own;
    }
    const Vector twelfth = hn::ConvertTo(tag, hn::And(choice, index_of(15)));
    const Vector place = hn::MulAdd(twelfth, candidates[3], splat(0.5F)) * splat(1.0F / 12);
    auto chosen = hn::Zero(index_tag);
    ROLLICK_UNROLL
    for (std::size_t move = 0; move < 3; ++move)
      chosen = hn::IfThenElse(hn::RebindMask(index_tag, place > candidates[move]), index_of(static_cast<int>(move) + 1),
                              chosen);
    const auto direction = hn::And(chosen + load_indices(&stages.turns[lane]), index_of(3));
    hn::Store(chosen, index_tag, &stages.moves[lane]);
    hn::Store(load_indices(&agents.rows[lane]) + direction, index_tag, &stages.places[lane]);
  }
}

/// Returns whether any lane must start an episode by `restart`.
HWY_INLINE bool update_values(const FourMoves& env, QLanes& agents, QStages& stages, std::uint8_t* kinds) {
  const auto where = [](auto mask, Vector yes, Vector no)
                         ROLLICK_INLINE_LAMBDA { return hn::IfThenElse(hn::RebindMask(tag, mask), yes, no); };
  auto largest_kind = hn::Zero(index_tag);
  for (std::size_t lane = 0, count = agents.count; lane < count; lane += lanes) {
    Vector next[4];
    hn::LoadInterleaved4(tag, &stages.next_rows[4 * lane], next[0], next[1], next[2], next[3]);
    const auto chosen = load_indices(&stages.moves[lane]);
    Vector value = load(&stages.own_row[0][lane]);
    ROLLICK_UNROLL
    for (std::size_t move = 1; move < 4; ++move)
      value = where(chosen == index_of(static_cast<int>(move)), load(&stages.own_row[move][lane]), value);
    const auto transition = load_indices(&stages.transitions[lane]);
    auto kind = hn::And(transition, index_of(3));
    const auto ongoing = kind == index_of(StepKind::ongoing);
    const Vector reward =
        where(ongoing, splat(env.rewards[0]),
              where(kind == index_of(StepKind::failed), splat(env.rewards[1]), splat(env.rewards[2])));
    const Vector later = where(ongoing, hn::Max(hn::Max(next[0], next[1]), hn::Max(next[2], next[3])), zero());
    value = value + load(&agents.rates[lane]) * (reward + splat(agents.gamma) * later - value);
    store(value, &stages.updated[lane]);

    const auto updated_place = load_indices(&agents.rows[lane]) + chosen;
    const auto next_row = transition - kind;
    ROLLICK_UNROLL
    for (std::size_t move = 0; move < 4; ++move)
      store(where(updated_place - next_row == index_of(static_cast<int>(move)), value, next[move]),
            &stages.own_row[move][lane]);
    hn::Store(load_indices(&agents.tables[lane]) + updated_place, index_tag, &stages.places[lane]);
    hn::Store(next_row, index_tag, &agents.rows[lane]);

    const auto length = load_indices(&agents.lengths[lane]) + index_of(1);
    kind = hn::IfThenElse(hn::And(ongoing, length == index_of(env.max_steps)), index_of(StepKind::truncated), kind);
    hn::Store(hn::IfThenElseZero(kind == index_of(StepKind::ongoing), length), index_tag, &agents.lengths[lane]);
    hn::Store(load_indices(&agents.episodes[lane]) + hn::Min(kind, index_of(1)), index_tag, &agents.episodes[lane]);
    const hn::Rebind<std::uint8_t, Tag> byte_tag;
    hn::StoreU(hn::U8FromU32(hn::BitCast(hn::RebindToUnsigned<Tag>(), kind)), byte_tag, kinds + lane);
    largest_kind = hn::Max(largest_kind, kind);
  }
  return !hn::AllFalse(index_tag,
                       largest_kind > index_of(env.starts.size() > 1 ? StepKind::ongoing : StepKind::succeeded));
}

void read_row(const QLanes& agents, QStages& stages, std::size_t lane) {
  const float* row = agents.values + agents.tables[lane] + agents.rows[lane];
  for (std::size_t move = 0; move < 4; ++move) stages.own_row[move][lane] = row[move];
}

HWY_NOINLINE void restart(const FourMoves& env, QLanes& agents, QStages& stages, const std::uint8_t* kinds) {
  const bool draws = env.starts.size() > 1;
  std::uint64_t ended = 0;
  for (std::size_t lane = 0; lane < agents.count; ++lane)
    ended |= std::uint64_t{kinds[lane] > (draws ? StepKind::ongoing : StepKind::succeeded)} << lane;
  for (; ended != 0; ended &= ended - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(ended));
    std::size_t start = 0;
    if (draws) {
      auto& state = agents.env_randoms;
      auto random = std::bit_cast<Random>(std::array{state[0][lane], state[1][lane], state[2][lane], state[3][lane]});
      start = static_cast<std::size_t>(random.below(static_cast<int>(env.starts.size())));
      for (std::size_t i = 0; i < 4; ++i) state[i][lane] = std::bit_cast<std::array<std::uint64_t, 4>>(random)[i];
    }
    agents.rows[lane] = static_cast<std::int32_t>(4 * env.starts[start]);
    read_row(agents, stages, lane);
  }
}

void learn_in_lanes(const FourMoves& given, QLanes& HWY_RESTRICT agents, View<std::uint8_t> kinds) {
  const FourMoves env = given;
  float* const values = agents.values;
  const std::size_t count = agents.count;
  QStages stages{};
  for (std::size_t lane = 0; lane < count; ++lane) read_row(agents, stages, lane);
  for (std::size_t step = 0; step < kinds.rows; ++step) {
    draw_choices(env, agents, stages);
    choose_moves(agents, stages);
    for (std::size_t first = 0; first < count; first += vector_floats) {
      ROLLICK_UNROLL
      for (std::size_t i = 0; i < vector_floats; ++i) {
        const std::int32_t transition = stages.transitions[first + i] = env.transitions[stages.places[first + i]];
        const auto row = static_cast<std::uint32_t>(agents.tables[first + i] + (transition & ~3));
        std::memcpy(&stages.next_rows[4 * (first + i)], values + row, 4 * sizeof(float));
      }
    }
    const bool restarts = update_values(env, agents, stages, kinds[step]);
    for (std::size_t first = 0; first < count; first += vector_floats) {
      ROLLICK_UNROLL
      for (std::size_t i = 0; i < vector_floats; ++i) values[stages.places[first + i]] = stages.updated[first + i];
    }
    if (restarts) restart(env, agents, stages, kinds[step]);
  }
}

}  // namespace rollick::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rollick::kernels {

HWY_EXPORT(learn_in_lanes);

void learn_in_lanes(const FourMoves& env, QLanes& agents, View<std::uint8_t> kinds) {
  HWY_DYNAMIC_DISPATCH(learn_in_lanes)(env, agents, kinds);
}

}  // namespace rollick::kernels
#endif
