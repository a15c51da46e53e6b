#include "domains/rocket_league/rules/parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/text.h"

namespace rollick::rocket_league {
namespace {

std::mutex parts_mutex;

template <typename Part>
Named<Part>& registered() {
  static Named<Part> parts;
  return parts;
}

template <typename Part>
Named<Part> with_registered(Named<Part> parts) {
  parts.insert(parts.end(), registered<Part>().begin(), registered<Part>().end());
  return parts;
}

template <typename Part>
void enter(const std::string& name, Part part, bool is_whole, const Named<Part>& built_in) {
  if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    throw InputError(fmt::format("{} is no name: use lower-case letters, digits and '_'", in_quotes(name)));
  if (!is_whole) throw InputError(fmt::format("{} has no function, or no size", in_quotes(name)));
  const std::lock_guard lock(parts_mutex);
  const std::vector<std::string> taken = names_in(with_registered(built_in));
  if (std::find(taken.begin(), taken.end(), name) != taken.end())
    throw InputError(fmt::format("{} is already registered", in_quotes(name)));
  registered<Part>().emplace_back(name, std::move(part));
}

}  // namespace

void register_reward(const std::string& name, RewardTerm term) {
  const bool is_whole = term != nullptr;
  enter(name, std::move(term), is_whole, built_in_rewards());
}

void register_observation(const std::string& name, Observation observation) {
  const bool is_whole = observation.write != nullptr && observation.size > 0;
  enter(name, std::move(observation), is_whole, built_in_observations(1));
}

void register_start(const std::string& name, Start start) {
  const bool is_whole = start != nullptr;
  enter(name, std::move(start), is_whole, built_in_starts());
}

Named<RewardTerm> all_rewards() {
  const std::lock_guard lock(parts_mutex);
  return with_registered(built_in_rewards());
}

Named<Start> all_starts() {
  const std::lock_guard lock(parts_mutex);
  return with_registered(built_in_starts());
}

Named<Observation> all_observations(std::size_t padding) {
  const std::lock_guard lock(parts_mutex);
  return with_registered(built_in_observations(padding));
}

void refuse_part(const std::string& option, const std::string& name, const std::vector<std::string>& known) {
  throw InputError(fmt::format("{} names {}, which this program has not registered; {}", option, in_quotes(name),
                               name_hint(name, known)));
}

}  // namespace rollick::rocket_league
