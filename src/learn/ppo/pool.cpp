#include "learn/ppo/pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/seeds.h"
#include "evaluate/rating.h"

namespace rollick {

void PoolOptions::declare(Options& options) {
  options.add("selfplay.share", share, {0, 1},
              "The share of the envs in which one team learns, and past policies take the others.");
  options.add("selfplay.pool", size, {1, 10'000}, "The newest past policies that are kept.");
  options.add("selfplay.every", every, {1, 1e18}, "The steps between them.");
  options.add("selfplay.teams", teams, {0, 1e6},
              "Opposing teams, each an equal run of the env's agents in their order; 0 for the env's own.");
}

void PoolOptions::finalize(const EnvInfo& env, std::size_t envs) {
  if (share == 0) return;
  if (teams > 0 && env.teams > 0 && teams != env.teams)
    throw InputError(fmt::format("selfplay.teams is {}, but {} has {}", teams, env.name, env.teams));
  if (teams == 0) teams = env.teams;
  if (teams < 2 || env.agents % teams != 0) {
    throw InputError(fmt::format("selfplay.share needs opposing teams, and {} has {} agent(s){}", env.name, env.agents,
                                 env.agents > 1 ? "; set selfplay.teams to a count that divides them" : ""));
  }
  if (share * static_cast<double>(envs) < 1)
    throw InputError(fmt::format("selfplay.share is {}, which is less than one of the {} ppo.envs", share, envs));
}

std::optional<std::size_t> PoolOptions::own_team(std::size_t env) const {
  const auto among_first = [this](std::size_t envs) {
    return static_cast<std::size_t>(share * static_cast<double>(envs));
  };
  return among_first(env + 1) > among_first(env) ? std::optional(among_first(env) % teams) : std::nullopt;
}

void Pool::add(std::vector<float> parameters, const Normalizer& normalizer, std::int64_t steps) {
  members_.push_back({std::move(parameters), normalizer, rating_});
  if (members_.size() > options_.size) members_.pop_front();
  due_ = (steps / options_.every + 1) * options_.every;
}

const Pool::Member& Pool::draw(std::uint64_t seed, std::int64_t steps) const {
  Random random = generator(seed, static_cast<std::uint64_t>(steps), Purpose::game_players);
  return members_[static_cast<std::size_t>(random.below(static_cast<int>(members_.size())))];
}

void Pool::rate(const PoolGames& games) {
  rating_ = rating::updated_rating(rating_, games.score - games.expected, games.count);
}

void Pool::save(Archive& archive) const {
  std::vector<double> ratings{rating_};
  for (const Member& member : members_) {
    const std::string name = fmt::format("pool.{}.", ratings.size());
    archive.refer_to(name + "parameters", member.parameters);
    put_normalizer(archive, member.normalizer, name);
    ratings.push_back(member.rating);
  }
  archive.put("pool.ratings", ratings);
  archive.put_value("pool.due", due_);
}

void Pool::load(const Archive& archive, std::size_t parameters, const std::vector<Field>& observation) {
  std::vector<double> ratings(std::max<std::size_t>(archive.bytes("pool.ratings").size() / sizeof(double), 2));
  archive.get("pool.ratings", ratings);
  rating_ = ratings[0];
  due_ = archive.value<std::int64_t>("pool.due");
  members_.clear();
  for (std::size_t i = 1; i < ratings.size(); ++i) {
    const std::string name = fmt::format("pool.{}.", i);
    members_.push_back({std::vector<float>(parameters), get_normalizer(archive, observation, name), ratings[i]});
    archive.get(name + "parameters", members_.back().parameters);
  }
}

}  // namespace rollick
