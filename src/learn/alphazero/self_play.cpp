#include "learn/alphazero/self_play.h"

#include <algorithm>
#include <utility>

#include "core/bytes.h"

namespace rollick {
namespace {

/// Enough workers that none has more games than a batch holds, and the same number for each thread.
std::size_t wanted_workers(const AlphaZeroOptions& options, const LearnerContext& context) {
  const std::size_t games = context.ranks.share_of(options.games).count;
  return round_up((games + options.search.batch - 1) / options.search.batch, context.threads.size());
}

}  // namespace

AlphaZeroWorker::AlphaZeroWorker(const AlphaZeroOptions& options, const Rules& rules, const EnvBatch& batch)
    : games(rules, batch, options.opening), histories(games.rows()), options_(options), rules_(rules), records_(rules) {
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
  if (rules_.player(afterstate_.data()) == chance_player)
    records_.append_afterstate(histories[row].running, afterstate_);
}

void AlphaZeroWorker::move(std::size_t row) {
  History& history = histories[row];
  trees_[row].decide(decision_);
  const int chosen = choose(row);
  records_.append(history.running, games.game(row).state, decision_, decision_.solved || chosen != decision_.best);
  if (options_.search.afterstates) record_afterstate(row, chosen);
  const SelfPlayGames::Step& step = games.play(row, chosen);
  if (!step.ended) return;

  history.results.push_back({step.returns[0], static_cast<std::int64_t>(records_.moves_in(history.running))});
  history.truncated += step.truncated ? 1 : 0;
  records_.set_targets(history.running, step.returns, static_cast<float>(options_.lambda));
  history.finished += history.running;
  history.running.clear();
}

void AlphaZeroWorker::play(Model& model) {
  for (Tree& tree : trees_) tree.clear();
  for (History& history : histories) history = {.running = std::move(history.running), .moves_left = options_.horizon};
  run_searches(model, trees_, [&](std::size_t row) {
    std::size_t& moves_left = histories[row].moves_left;
    if (moves_left < options_.horizon) move(row);
    if (moves_left == 0) return false;
    --moves_left;
    trees_[row].start(games.game(row).state, games.game(row).random, true);
    return true;
  });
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
  const std::size_t room = (ranks_.share_of(options.games).count + workers - 1) / workers * options.search.leaves;
  while (models_.size() < std::min(workers, context.threads.size())) {
    auto evaluator = make_evaluator(backend.inference({"policy", "value"}), rules_.moves(), rules_.players());
    models_.push_back(std::make_unique<ThreadModel>(ThreadModel{{rules_, std::move(evaluator), room, options.search}}));
  }
}

void SelfPlay::play(Replay& replay) {
  Zone zone(Activity::search, "prepare");
  // The weights have changed, so cached evaluations are dropped. That also leaves no tree for a checkpoint to hold.
  for (const auto& each : models_) each->model.clear_cache();
  zone.next(Activity::search, "self-play");
  collector_.collect_with([&](AlphaZeroWorker& worker, std::size_t thread) { worker.play(models_[thread]->model); });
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
