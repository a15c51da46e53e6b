#include "policy/responder.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/seeds.h"
#include "core/spaces.h"

#include "rollick/error.h"

namespace rollick {

Responder::Seat::Seat(const Policy& policy, std::size_t rows)
    : actor(policy, policy.spaces, rows),
      observations(rows, observation_size(policy.spaces.observation)),
      masks(rows, choice_count(policy.spaces.actions)),
      randoms(rows) {
  std::fill_n(masks[0], rows * masks.view().stride, 1.0F);  // Rows that no one fills still pass through the network.
}

Responder::Responder(const Policy& policy)
    : policy_(policy), check_(policy.spaces.observation), single_(policy, 1), tile_(policy, 64) {}

void Responder::check(ConstMatrixView observations, ConstMatrixView masks) const {
  if (observations.columns != single_.observations.columns())
    throw InputError(fmt::format("the policy observes ({})", describe(policy_.spaces.observation)));
  if (!masks.empty() && (masks.rows != observations.rows || masks.columns != single_.masks.columns()))
    throw InputError(fmt::format("expected a mask of {} flags for each observation", single_.masks.columns()));
  for (std::size_t row = 0; row < observations.rows; ++row) {
    std::string fault = masks.empty() ? "" : mask_fault(policy_.spaces.actions, masks[row]);
    if (!check_.holds(observations.row(row))) fault = check_.fault(observations.row(row));
    if (fault.empty()) continue;
    throw InputError(
        fmt::format("the policy got {}{}", fault, observations.rows > 1 ? fmt::format(", in row {}", row) : ""));
  }
}

void Responder::act(ConstMatrixView observations, ConstMatrixView masks, std::optional<std::uint64_t> seed,
                    MatrixView actions, MatrixView states) {
  check(observations, masks);
  const std::size_t state_size = policy_.network.state_size();
  if (state_size > 0 && (states.rows != observations.rows || states.columns != state_size))
    throw InputError(
        fmt::format("the policy is recurrent, and needs a state of {} numbers for each observation", state_size));
  if (seed && policy_.network.is_table())
    throw InputError("a table holds values, not probabilities, so it has no stochastic actions");
  Seat& seat = observations.rows == 1 ? single_ : tile_;
  for (std::size_t first = 0; first < observations.rows; first += seat.randoms.size()) {
    const std::size_t count = std::min(seat.randoms.size(), observations.rows - first);
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(observations[first + i], observations.columns, seat.observations[i]);
      if (!masks.empty()) std::copy_n(masks[first + i], masks.columns, seat.masks[i]);
      if (state_size > 0) std::copy_n(states[first + i], state_size, &seat.actor.states()[i * state_size]);
      if (seed) seat.randoms[i] = generator(*seed, first + i, Purpose::evaluation_actions);
    }
    seat.actor.act(seat.observations, masks.empty() ? MatrixView() : seat.masks.view(),
                   seed ? std::span(seat.randoms) : std::span<Random>());
    for (std::size_t i = 0; i < count; ++i) std::copy_n(seat.actor.actions()[i], actions.columns, actions[first + i]);
    seat.actor.remember();
    for (std::size_t i = 0; state_size > 0 && i < count; ++i)
      std::copy_n(&seat.actor.states()[i * state_size], state_size, states[first + i]);
  }
}

}  // namespace rollick
