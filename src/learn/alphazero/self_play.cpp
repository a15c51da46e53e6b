#include "learn/alphazero/self_play.h"

#include <algorithm>
#include <utility>

#include "core/bytes.h"
#include "evaluate/match.h"

namespace rollick {

SelfPlay::SelfPlay(const AlphaZeroOptions& options, const LearnerContext& context, const Backend& backend)
    : options_(options),
      rules_(*context.env.game()),
      threads_(context.threads),
      ranks_(context.ranks),
      own_(ranks_.share_of(options.games)),
      records_(rules_),
      groups_(std::min(own_.count,
                       round_up((own_.count + options.search.batch - 1) / options.search.batch, threads_.size()))) {
  for (std::size_t i = own_.first; i < own_.end(); ++i) {
    begin(tables_.emplace_back(Table{generator(context.seed, i, Purpose::training_envs)}));
    trees_.emplace_back(options.search, rules_.state_size(), rules_.players());
  }
  const std::size_t room = (own_.count + groups_ - 1) / groups_ * options.search.leaves;
  while (lanes_.size() < std::min(groups_, threads_.size())) {
    auto evaluator = make_evaluator(backend.inference({"policy", "value"}), rules_.moves(), rules_.players());
    lanes_.push_back(std::make_unique<Lane>(Lane{{rules_, std::move(evaluator), room, options.search.cache}}));
  }
}

void SelfPlay::begin(Table& table) const {
  const auto opening = static_cast<std::size_t>(table.random.below(static_cast<int>(options_.opening) + 1));
  table.state = random_opening(rules_, opening, table.random);
  table.history.clear();
}

int SelfPlay::choose(Table& table, const Decision& decision) const {
  if (table.random.uniform() < options_.random_moves) return decision.any(table.random);
  return table.history.size() < options_.sampled_moves * records_.size() ? decision.drawn_by_share(table.random)
                                                                         : decision.best;
}

void SelfPlay::move(Table& table, const Decision& decision) const {
  const int chosen = choose(table, decision);
  records_.append(table.history, table.state, decision, decision.solved || chosen != decision.best);
  const std::size_t length = table.history.size() / records_.size();
  rules_.check_length(length);
  rules_.game().play(table.state.data(), chosen);
  if (rules_.advance_to_decision(table.state.data(), table.random) != game_over) return;

  std::vector<float> returns(rules_.players());
  rules_.returns(table.state.data(), returns);
  records_.set_targets(table.history, returns, static_cast<float>(options_.lambda));
  table.finished += table.history;
  table.results.push_back({returns[0], static_cast<std::int64_t>(length)});
  table.truncated += rules_.game().truncated(table.state.data()) ? 1U : 0U;
  begin(table);
}

void SelfPlay::play_group(Range games, Lane& lane) {
  run_searches(lane.model, std::span(trees_).subspan(games.first, games.count), [&](std::size_t i) {
    Table& table = tables_[games.first + i];
    Tree& tree = trees_[games.first + i];
    if (table.moves_left < options_.horizon) {
      tree.decide(lane.decision);
      move(table, lane.decision);
    }
    if (table.moves_left == 0) return false;
    --table.moves_left;
    tree.start(table.state, table.random, true);
    return true;
  });
}

void SelfPlay::play(Replay& replay) {
  Zone zone(Activity::search, "prepare");
  // The weights have changed, so what the old ones said is dropped. That also leaves no tree for a checkpoint to hold.
  for (const auto& lane : lanes_) lane->model.forget();
  for (Tree& tree : trees_) tree.forget();
  for (Table& table : tables_) table.moves_left = options_.horizon;
  zone.next(Activity::search, "self-play");
  threads_.for_each(groups_, [&](std::size_t group, std::size_t thread) {
    play_group(Range{0, tables_.size()}.part(group, groups_), *lanes_[thread]);
  });
  zone.next(Activity::learning, "replay");
  truncated_ = 0;
  std::vector<Episode> results;
  for (Table& table : tables_) {
    replay.add(table.finished);
    results.insert(results.end(), table.results.begin(), table.results.end());
    games_ += static_cast<double>(table.results.size());
    truncated_ += std::exchange(table.truncated, 0);
    table.finished.clear();
    table.results.clear();
  }
  for (const Episode& result : ranks_.gathered(results)) episodes_.add(result);
}

SearchCounts SelfPlay::counts() const {
  SearchCounts total{.games = games_};
  for (const auto& lane : lanes_) total += lane->model.counts;
  return total;
}

void SelfPlay::save(Archive& archive) const {
  std::vector<std::int64_t> lengths;
  std::string bytes;
  for (const Table& table : tables_) {
    lengths.push_back(static_cast<std::int64_t>(table.history.size() / records_.size()));
    bytes.append(bytes_of(std::span(&table.random, 1))).append(bytes_of(table.state)).append(table.history);
  }
  ranks_.put_shared(archive, "games.lengths", lengths);
  ranks_.put_shared(archive, "games.records", bytes);
  episodes_.save(archive);
}

void SelfPlay::load(const Archive& archive) {
  std::vector<std::int64_t> lengths(options_.games);
  archive.get("games.lengths", lengths);
  std::string_view bytes = archive.bytes("games.records");
  for (std::size_t i = 0; i < own_.end(); ++i) {
    Table& table = tables_[i - std::min(i, own_.first)];  // The first takes those of earlier ranks in passing.
    const auto length = static_cast<std::size_t>(lengths[i]);
    if (length > detail::max_game_length ||
        bytes.size() < sizeof(Random) + table.state.size() + length * records_.size())
      archive.reject("its games are cut short");
    table.history.resize(length * records_.size());
    take_bytes(bytes, std::span(&table.random, 1));
    take_bytes(bytes, table.state);
    take_bytes(bytes, table.history);
  }
  episodes_.load(archive);
}

}  // namespace rollick
