#include "learn/alphazero/self_play.h"

#include <algorithm>
#include <utility>

#include "core/bytes.h"
#include "learn/alphazero/luck.h"

namespace rollick {
namespace {

/// Enough workers that none has more games than a batch holds, and the same number for each thread.
std::size_t wanted_workers(const AlphaZeroOptions& options, const LearnerContext& context) {
  const std::size_t games = context.ranks.share_of(options.games).count;
  return round_up((games + options.search.batch - 1) / options.search.batch, context.threads.size());
}

}  // namespace

AlphaZeroWorker::AlphaZeroWorker(const AlphaZeroOptions& options, const Rules& rules, const EnvBatch& batch)
    : games(rules, batch, options.opening),
      histories(games.rows()),
      options_(options),
      rules_(rules),
      records_(rules, options.score_weight > 0) {
  while (trees_.size() < games.rows()) trees_.emplace_back(options.search, rules.state_size(), rules.players());
}

int AlphaZeroWorker::choose(std::size_t row) {
  Random& random = games.game(row).random;
  if (random.uniform() < options_.random_moves) return decision_.any(random);
  return games.game(row).length < options_.sampled_moves ? decision_.drawn_by_share(random) : decision_.best;
}

void AlphaZeroWorker::record_afterstate(std::size_t row, int move) {
  if (!rules_.game().has_chance()) return;
  afterstate_ = games.game(row).state;
  rules_.game().play(afterstate_.data(), move);
  if (rules_.player(afterstate_.data()) != chance_player) return;
  records_.append_afterstate(histories[row].running, afterstate_, options_.search.afterstates ? 0 : Records::unlearnt);
}

void AlphaZeroWorker::move(std::size_t row) {
  History& history = histories[row];
  trees_[row].decide(decision_);
  const int chosen = choose(row);
  int flags =
      (decision_.solved || chosen != decision_.best ? Records::final : 0) | (history.full ? 0 : Records::unlearnt);
  if (options_.surprise > 0) {
    const Nodes& nodes = trees_[row].nodes();
    float kl = 0;
    for (std::size_t i = 0; i < decision_.choices.size(); ++i) {
      const float share = decision_.choices[i].share;
      if (share > 1e-6F) kl += share * std::log(share / Nodes::prior(nodes[0], nodes.branches(nodes[0])[i]));
    }
    flags |= std::min(31, static_cast<int>(16 * std::sqrt(std::max(kl, 0.0F)) + 0.5F)) << 3;
  }
  records_.append(history.running, games.game(row).state, decision_, flags);
  if (options_.outcomes > 0 || options_.search.afterstates) record_afterstate(row, chosen);
  if (options_.score_weight > 0) {
    afterstate_ = games.game(row).state;
    rules_.game().play(afterstate_.data(), chosen);
    if (rules_.player(afterstate_.data()) == game_over)
      for (std::size_t at = 0; at < history.running.size(); at += records_.size())
        for (std::size_t seat = 0; seat < rules_.players(); ++seat) {
          const float score = rules_.game().score(afterstate_.data(), static_cast<int>(seat));
          std::memcpy(records_.scores(&history.running[at]) + 4 * seat, &score, 4);
        }
  }
  const SelfPlayGames::Step& step = games.play(row, chosen);
  if (!step.ended) return;

  history.results.push_back({step.returns[0], static_cast<std::int64_t>(records_.moves_in(history.running))});
  history.truncated += step.truncated ? 1 : 0;
  ended_.push_back({row,
                    std::exchange(history.running, {}),
                    {step.returns.begin(), step.returns.end()},
                    options_.outcomes > 0 || options_.surprise > 0 ? games.game(row).random.bits() : 0});
}

void AlphaZeroWorker::finish_games(GameModel& model, std::size_t room) {
  const Zone zone(Activity::search, "targets");
  Luck luck(rules_, records_, options_.outcomes, model, options_.outcomes > 0 ? room : 0);
  for (auto& [row, records, returns, seed] : ended_) {
    Random random(seed);
    if (options_.outcomes > 0) luck.measure(records, returns, random);
    records_.set_targets(records, returns, static_cast<float>(options_.lambda));
    float total = 0, count = 0;
    for (std::size_t at = 0; at < records.size(); at += records_.size()) {
      if (records_.has(&records[at], Records::unlearnt) || records_.has(&records[at], Records::afterstate)) continue;
      total += records_.surprise(&records[at]), ++count;
    }
    for (std::size_t at = 0; at < records.size(); at += records_.size()) {
      if (records_.has(&records[at], Records::unlearnt)) continue;
      int copies = 1;
      if (total > 0 && !records_.has(&records[at], Records::afterstate))
        copies =
            static_cast<int>(1 - options_.surprise +
                             options_.surprise * count * records_.surprise(&records[at]) / total + random.uniform());
      for (; copies > 0; --copies) histories[row].finished.append(records, at, records_.size());
    }
  }
  ended_.clear();
}

void AlphaZeroWorker::play(GameModel& model, std::size_t room) {
  for (Tree& tree : trees_) tree.clear();
  for (History& history : histories) history = {.running = std::move(history.running), .moves_left = options_.horizon};
  run_searches(model, trees_, [&](std::size_t row) {
    std::size_t& moves_left = histories[row].moves_left;
    if (moves_left < options_.horizon) move(row);
    if (moves_left == 0) return false;
    --moves_left;
    trees_[row].start(games.game(row).state, games.game(row).random, true);
    histories[row].full = options_.full_searches >= 1 || games.game(row).random.uniform() < options_.full_searches;
    if (!histories[row].full) trees_[row].simulate_more(options_.fast_simulations);
    return true;
  });
  finish_games(model, room);
  for (std::size_t row = 0; row < histories.size(); ++row) {
    for (const Episode& result : histories[row].results) log.add(0, games.indices().first + row, result);
  }
}

SelfPlay::SelfPlay(const AlphaZeroOptions& options, const LearnerContext& context, const Backend& backend)
    : options_(options),
      rules_(context.env.game()->with_score(static_cast<float>(options.score_share))),
      ranks_(context.ranks),
      collector_(context, options.games, wanted_workers(options, context),
                 [&](const EnvBatch& batch) { return std::make_unique<AlphaZeroWorker>(options, rules_, batch); }) {
  const std::size_t workers = collector_.workers().size();
  room_ = (ranks_.share_of(options.games).count + workers - 1) / workers * options.search.leaves;
  while (models_.size() < std::min(workers, context.threads.size())) {
    auto evaluator = make_evaluator(backend.inference({"policy", "value"}), rules_.moves(), rules_.players());
    models_.push_back(
        std::make_unique<ThreadModel>(ThreadModel{{rules_, std::move(evaluator), room_, options.search}}));
  }
}

void SelfPlay::play(Replay& replay) {
  Zone zone(Activity::search, "prepare");
  // The weights have changed, so cached evaluations are dropped. That also leaves no tree for a checkpoint to hold.
  for (const auto& each : models_) each->model.clear_cache();
  zone.next(Activity::search, "self-play");
  collector_.collect_with(
      [&](AlphaZeroWorker& worker, std::size_t thread) { worker.play(models_[thread]->model, room_); });
  zone.next(Activity::learning, "replay");
  truncated_ = 0;
  for (const auto& worker : collector_.workers()) {
    for (const AlphaZeroWorker::History& history : worker->histories) {
      replay.add(history.finished);
      truncated_ += history.truncated;
    }
  }
}

SearchCounts SelfPlay::counts() const {
  SearchCounts total{.games = collector_.own_episode_count()};
  for (const auto& each : models_) total += each->model.counts;
  return total;
}

// A game's record is its generator, its state, and then its history, whose length varies.
void SelfPlay::save(Archive& archive) const {
  std::vector<std::int64_t> lengths;
  std::string bytes;
  for (const auto& worker : collector_.workers()) {
    for (std::size_t row = 0; row < worker->histories.size(); ++row) {
      const RunningGame& game = worker->games.game(row);
      const std::string& history = worker->histories[row].running;
      lengths.push_back(static_cast<std::int64_t>(history.size() / Records(rules_).size()));
      bytes.append(bytes_of(std::span(&game.random, 1))).append(bytes_of(game.state)).append(history);
    }
  }
  ranks_.put_shared(archive, "games.lengths", lengths);
  ranks_.put_shared(archive, "games.records", bytes);
  collector_.episodes().save(archive);
}

void SelfPlay::load(const Archive& archive) {
  std::vector<std::int64_t> lengths(options_.games);
  archive.get("games.lengths", lengths);
  std::string_view bytes = archive.bytes("games.records");
  std::size_t next = 0;
  for (const auto& worker : collector_.workers()) {
    for (const Range own = worker->games.indices(); next < own.end(); ++next) {
      const std::size_t row = next - std::min(next, own.first);  // The first game reads past those of earlier ranks.
      RunningGame& game = worker->games.game(row);
      const auto count = static_cast<std::size_t>(lengths[next]);
      const std::size_t history_size = count * Records(rules_).size();
      if (count / 2 > detail::max_game_length || bytes.size() < sizeof(Random) + game.state.size() + history_size)
        archive.reject("its games are cut short");
      worker->histories[row].running.resize(history_size);
      take_bytes(bytes, std::span(&game.random, 1));
      take_bytes(bytes, game.state);
      take_bytes(bytes, worker->histories[row].running);
      game.length = Records(rules_).moves_in(worker->histories[row].running);
    }
  }
  collector_.episodes().load(archive);
}

}  // namespace rollick
