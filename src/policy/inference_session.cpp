#include "policy/inference_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/seeds.h"
#include "core/spaces.h"
#include "rollick/error.h"

namespace rollick {

Signature::Signature(const Policy& policy, const std::string& source, Offsets given)
    : spaces(policy.spaces),
      columns(spaces.observation),
      action_width(action_size(spaces.actions)),
      choices(choice_count(spaces.actions)),
      state_size(policy.network.state_size()),
      masked(policy.masked && choices > 0),
      is_table(policy.network.is_table()),
      is_greedy(policy.is_greedy()),
      offsets(std::move(given)),
      check(spaces.observation),
      normalizer(policy.normalizer),
      action_map(policy.action_map) {
  policy.require_one_role(source);
  if (policy.network.item_tokens() > 0)
    throw InputError(fmt::format(
        "{} chooses among actions that its env lists at each step, so it cannot act on an observation alone", source));
}

void Signature::check_sizes(const ActCall& call) const {
  const auto require = [](const char* what, std::size_t given, std::size_t wanted) {
    if (given != wanted)
      throw InputError(fmt::format("the policy takes {} of size {}, but got one of size {}", what, wanted, given));
  };
  if (call.bytes.empty()) {
    require("an observation", call.observation.size(), columns.numbers + columns.bytes);
  } else {
    require("an array of bytes", call.bytes.size(), columns.bytes);
    require("an array of other numbers", call.observation.size(), columns.numbers);
  }
  require("an action", call.action.size(), action_width);
  require("a state", call.state.size(), state_size);
  if (masked && call.mask.empty()) throw InputError("the policy was trained with action masks, so it needs one to act");
  if (!call.mask.empty()) require("a mask", call.mask.size(), choices);
}

InferenceSession::InferenceSession(const Signature& signature, std::unique_ptr<Inference> inference, std::size_t rows,
                                   std::size_t extra_outputs)
    : signature_(signature),
      actor_(signature.spaces, signature.normalizer, std::move(inference), rows, extra_outputs, signature.state_size,
             signature.action_map),
      observations_(rows, signature.columns.count()),
      masks_(rows, signature.choices),
      has_mask_(rows) {}

void InferenceSession::sample_from(std::uint64_t seed, std::uint64_t stream) {
  if (signature_.is_greedy) throw InputError(no_probabilities);
  for (std::size_t row = 0; row < observations_.rows(); ++row)
    randoms_.push_back(generator(seed, stream << 32 | row, Purpose::evaluation_actions));
}

void InferenceSession::warm_up() {
  const std::vector<std::size_t> categories = category_counts(signature_.spaces.observation);
  for (std::size_t row = 0; row < observations_.rows(); ++row) {
    for (std::size_t i = 0; i < categories.size(); ++i) observations_[row][i] = categories[i] > 0 ? 0 : 0.5F;
  }
  run(observations_.rows());
}

void InferenceSession::split_fields(std::span<const float> all, float* row) const {
  std::uint8_t* bytes = signature_.columns.bytes_in(row).data();
  for (const Field& field : signature_.spaces.observation) {
    const std::span own = all.first(field_size(field));
    all = all.subspan(own.size());
    if (field.type != Field::Type::byte) {
      row = std::ranges::copy(own, row).out;
      continue;
    }
    for (const float number : own) {
      if (!(number >= 0 && number <= 255) || number != std::floor(number))
        throw InputError(
            fmt::format("the policy got an observation whose {} has {}, not one of 0 to 255", field.name, number));
      *bytes++ = static_cast<std::uint8_t>(number);
    }
  }
}

template <typename Flag>
void InferenceSession::put(std::size_t row, const Request<Flag>& request) {
  const std::span observation = observations_.view().row(row);
  if (signature_.columns.bytes > 0 && request.bytes.empty()) {
    split_fields(request.observation, observation.data());
  } else {
    std::ranges::copy(request.observation, observation.begin());
    std::ranges::copy(request.bytes, signature_.columns.bytes_in(observation.data()).begin());
  }
  for (std::size_t i = 0; i < signature_.offsets.observation.size(); ++i)
    observation[i] -= signature_.offsets.observation[i];
  if (!signature_.check.holds(observation)) {
    const std::string fault = signature_.check.fault(observation);
    std::ranges::fill(observation, 0.0F);
    throw InputError("the policy got " + fault);
  }
  if (!std::ranges::all_of(request.state, [](float value) { return std::isfinite(value); }))
    throw InputError("the policy got a state that is not finite; an episode starts from zeros");
  std::ranges::copy(request.state, actor_.states().data() + row * signature_.state_size);
  has_mask_[row] = request.mask.empty() ? 0 : 1;
  if (request.mask.empty()) return;
  std::ranges::copy(request.mask, masks_[row]);
  const std::vector<std::size_t>& places = signature_.offsets.mask_places;
  for (std::size_t i = 0; i < places.size(); ++i) masks_[row][i] = request.mask[places[i]];
  if (const std::string fault = mask_fault(signature_.spaces.actions, masks_[row]); !fault.empty())
    throw InputError("the policy got a mask with " + fault);
}

void InferenceSession::run(std::size_t rows, std::span<Random> randoms) {
  const bool any_mask = std::any_of(has_mask_.data(), has_mask_.data() + rows, std::identity());
  for (std::size_t row = 0; any_mask && row < rows; ++row) {
    if (has_mask_[row] == 0) std::ranges::fill(masks_.view().row(row), 1.0F);
  }
  const ConstMatrixView observations = observations_.view().top(rows);
  const ConstMatrixView masks = masks_.view().top(any_mask ? rows : 0);
  if (randoms.empty()) randoms = randoms_;
  sampled_ = !randoms.empty();
  sampled_ ? actor_.act(observations, masks, randoms) : actor_.take_likeliest(observations, masks);
  actor_.commit_states();
}

template <typename Flag>
void InferenceSession::take(std::size_t row, const Request<Flag>& request) {
  if (!sampled_ && actor_.overflowed(row))
    throw Error("the network gave a number that is not finite; is the observation far out of range?");
  const Offsets& offsets = signature_.offsets;
  for (std::size_t i = 0; i < request.action.size(); ++i) {
    const float chosen = actor_.actions()[row][i];
    request.action[i] = !offsets.whole.empty() && offsets.whole[i] != 0 ? std::nearbyint(chosen) : chosen;
    if (!offsets.action.empty()) request.action[i] += offsets.action[i];
  }
  std::copy_n(actor_.states().data() + row * signature_.state_size, request.state.size(), request.state.begin());
}

template void InferenceSession::put(std::size_t, const ActCall&);
template void InferenceSession::take(std::size_t, const ActCall&);

void InferenceSession::act(ConstMatrixView observations, ConstMatrixView masks, std::optional<std::uint64_t> seed,
                           MatrixView actions, MatrixView states,
                           const std::function<void(std::size_t, const float*)>& see_outputs) {
  if (observations.columns != signature_.columns.count())
    throw InputError(fmt::format("the policy observes ({})", describe(signature_.spaces.observation)));
  if (!masks.empty() && (masks.rows != observations.rows || masks.columns != signature_.choices))
    throw InputError(fmt::format("expected a mask of {} flags for each observation", signature_.choices));
  if (signature_.state_size > 0 && (states.rows != observations.rows || states.columns != signature_.state_size))
    throw InputError(fmt::format("the policy is recurrent, and needs a state of {} numbers for each observation",
                                 signature_.state_size));
  if (seed && signature_.is_greedy) throw InputError(no_probabilities);
  const auto request = [&](std::size_t row) {
    return Request<float>{observations.row(row).first(signature_.columns.numbers), actions.row(row),
                          masks.empty() ? std::span<const float>() : masks.row(row),
                          signature_.state_size > 0 ? states.row(row) : std::span<float>(),
                          signature_.columns.bytes_in(observations[row])};
  };
  std::vector<Random> randoms;
  for (std::size_t first = 0; first < observations.rows; first += observations_.rows()) {
    const Range rows{first, std::min(observations_.rows(), observations.rows - first)};
    randoms.clear();
    for (std::size_t row = first; row < rows.end(); ++row) {
      if (seed) randoms.push_back(generator(*seed, row, Purpose::evaluation_actions));
      try {
        put(row - first, request(row));
      } catch (const InputError& error) {
        if (observations.rows == 1) throw;
        throw InputError(fmt::format("{}, in row {}", error.what(), row));
      }
    }
    run(rows.count, randoms);
    for (std::size_t row = first; row < rows.end(); ++row) {
      take(row - first, request(row));
      if (see_outputs) see_outputs(row, actor_.outputs_of(row - first));
    }
  }
}

std::size_t InferenceSession::bytes() const {
  const std::size_t floats = 3 * padded(signature_.columns.count() + signature_.state_size) +
                             2 * padded(policy_width(signature_.spaces.actions) + signature_.state_size);
  return floats * sizeof(float) * observations_.rows();
}

}  // namespace rollick
