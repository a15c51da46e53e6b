#include "domains/proofs/ranker/walk.h"

#include <bit>
#include <cmath>
#include <map>
#include <queue>
#include <utility>

namespace rollick::ranker {
namespace {

using logic::Branch;
using logic::number_of;

constexpr float least_flow = 1e-30F;

/// Picks the largest of many probabilities, up to a total size, with no sorting. Probabilities within an eighth of each
/// other count as equal, and among those the first are taken.
class Cutoff {
 public:
  void add(float probability, std::uint32_t size) { sizes_[bin_of(probability)] += size; }

  void settle(std::size_t budget) {
    for (last_ = sizes_.size() - 1; last_ > 0 && sizes_[last_] <= budget; --last_) budget -= sizes_[last_];
    left_ = static_cast<std::uint32_t>(budget);
  }

  /// How much of something that was added is within the budget.
  std::uint32_t take(float probability, std::uint32_t size) {
    const std::size_t bin = bin_of(probability);
    const std::uint32_t part = std::min(size, left_) & (bin == last_ ? ~0U : 0U);
    left_ -= part;
    return part + (size & (bin > last_ ? ~0U : 0U));
  }

 private:
  static constexpr std::uint32_t bins = 1024;

  /// The exponent and the first three bits of the mantissa.
  static std::size_t bin_of(float probability) {
    return std::min(std::bit_cast<std::uint32_t>(probability) >> 20, bins - 1);
  }

  std::array<std::uint32_t, bins> sizes_{};
  std::size_t last_ = 0;
  std::uint32_t left_ = 0;
};

const std::array<float, 256> small_logs = [] {
  std::array<float, 256> logs{};
  for (std::size_t i = 1; i < logs.size(); ++i) logs[i] = std::log(static_cast<float>(i));
  return logs;
}();

}  // namespace

float log_of_count(std::size_t count) {
  return count < small_logs.size() ? small_logs[count] : std::log(static_cast<float>(count));
}

Walk::Walk(const logic::LinkIndex& index, std::size_t length, const WalkLimits& limits)
    : index_(index),
      limits_(limits),
      steps_(length + 1),
      reached_(index.entities() + 1),
      arriving_(index.entities()),
      places_(index.entities()) {}

void Walk::hide(Term entity, Term other, Link link, Visible& visible) const {
  const auto has_hidden = [&](const Branch& branch) {
    const bool is_of_fact = branch.link == link || (entity == other && branch.link == logic::inverse(link));
    return (is_of_fact || question_.hides_pair) && std::ranges::binary_search(branch.ends(), other);
  };
  const std::span all = index_.branches(entity);
  std::size_t room = 0;
  for (const Branch& branch : all) room += has_hidden(branch) ? branch.count : 0;
  visible.ends.resize(room);
  visible.branches.clear();
  Term* free = visible.ends.data();
  for (const Branch& branch : all) {
    if (!has_hidden(branch)) {
      visible.branches.push_back(branch);
    } else if (branch.count > 1) {
      visible.branches.push_back({free, branch.count - 1, branch.link});
      free = std::remove_copy(branch.first, branch.first + branch.count, free, other);
    }
  }
}

void Walk::start(const Question& question) {
  question_ = question;
  const auto [entity, link] = question.query;
  if (question.hidden >= 0) {
    hide(entity, question.hidden, link, visible_[0]);
    hide(question.hidden, entity, logic::inverse(link), visible_[1]);
  }
  for (const Term placed : placed_) places_[number_of(placed)] = 0;
  steps_[0].beam.assign(1, entity);
  steps_[0].probabilities.assign(1, 1);
  placed_ = steps_[0].beam;
  places_[number_of(entity)] = 1;
}

Step::Moves& Walk::list_moves(std::size_t step) {
  const std::vector<Term>& beam = steps_[step - 1].beam;
  Step::Moves& moves = steps_[step].moves;
  const std::size_t stays = step > 1 ? 1 : 0;  // Every way to an answer has a fact.
  moves.starts.assign(1, 0);
  for (const Term entity : beam)
    moves.starts.push_back(moves.starts.back() + static_cast<std::uint32_t>(branches(entity).size() + stays));
  const std::size_t count = moves.starts.back();
  moves.from.resize(count);
  moves.links.resize(count);
  moves.branches.resize(count);
  moves.log_sizes.resize(count);
  moves.probabilities.resize(padded(count));
  std::size_t move = 0;
  for (std::uint32_t place = 0; place < beam.size(); ++place) {
    const auto add = [&](Link link, const Branch* branch, float log_size) {
      moves.from[move] = place;
      moves.links[move] = link;
      moves.branches[move] = branch;
      moves.log_sizes[move++] = log_size;
    };
    if (stays > 0) add(static_cast<Link>(index_.links()), nullptr, 0);
    for (const Branch& branch : branches(beam[place])) add(branch.link, &branch, log_of_count(branch.count));
  }
  return moves;
}

void Walk::follow_likeliest(const Step& before, const Step::Moves& moves) {
  followed_.resize(moves.from.size());
  Cutoff cutoff;
  for (std::uint32_t move = 0; move < followed_.size(); ++move) {
    const Branch* branch = moves.branches[move];
    const std::uint32_t count = branch != nullptr ? branch->count : 1;
    const float flow = std::max(
        least_flow, before.probabilities[moves.from[move]] * moves.probabilities[move] / static_cast<float>(count));
    followed_[move] = {branch != nullptr ? branch->first : &before.beam[moves.from[move]], count, move, flow};
    cutoff.add(flow, count);
  }
  cutoff.settle(limits_.step_facts);
  std::size_t kept = 0;
  for (Followed each : followed_) {
    each.count = cutoff.take(each.flow, each.count);
    followed_[kept] = each;
    kept += each.count > 0 ? 1 : 0;
  }
  followed_.resize(kept);
}

std::span<const Term> Walk::spread() {
  std::size_t count = 0;
  for (const Followed each : followed_) {
    for (const Term end : std::span(each.ends, each.count)) {
      float& arriving = arriving_[number_of(end)];
      reached_[count] = end;
      count += std::bit_cast<std::uint32_t>(arriving) == 0 ? 1 : 0;
      arriving += each.flow;
    }
  }
  return std::span(reached_).first(count);
}

void Walk::choose_beam(std::span<const Term> reached, Step& step, bool is_last) {
  for (const Term entity : is_last ? known_answers() : std::span(&question_.query.entity, 1))
    arriving_[number_of(entity)] = 0;
  if (!index_.may_loop(question_.query.link)) arriving_[number_of(question_.query.entity)] = 0;
  Cutoff cutoff;
  for (const Term entity : reached) cutoff.add(arriving_[number_of(entity)], 1);
  cutoff.settle(is_last ? limits_.candidates : limits_.beam);
  for (const Term placed : placed_) places_[number_of(placed)] = 0;
  step.beam.clear();
  step.probabilities.clear();
  for (const Term entity : reached) {
    const float probability = std::exchange(arriving_[number_of(entity)], 0);
    if ((cutoff.take(probability, 1) == 0 && !(is_last && entity == question_.kept)) || probability == 0) continue;
    step.beam.push_back(entity);
    step.probabilities.push_back(probability);
    places_[number_of(entity)] = static_cast<std::uint32_t>(step.beam.size());
  }
  placed_ = step.beam;
}

void Walk::join(Step& step) const {
  auto& [taken, to, weights] = step.arcs;
  std::size_t room = 1;
  for (const Followed& each : followed_) room += each.count;
  taken.resize(room);
  to.resize(room);
  step.taken.moves.resize(followed_.size() + 1);
  std::size_t arcs = 0;
  std::size_t moves = 0;
  for (std::uint32_t index = 0; index < followed_.size(); ++index) {
    const Followed each = followed_[index];
    const std::size_t before = arcs;
    for (const Term end : std::span(each.ends, each.count)) {
      const std::uint32_t place = places_[number_of(end)];
      taken[arcs] = static_cast<std::uint32_t>(moves);
      to[arcs] = place - 1;
      arcs += place > 0 ? 1 : 0;
    }
    step.taken.moves[moves] = index;
    moves += arcs > before ? 1 : 0;
  }
  taken.resize(arcs);
  to.resize(arcs);
  weights.resize(arcs);
  for (std::size_t arc = 0; arc < arcs; ++arc)
    weights[arc] = std::sqrt(followed_[step.taken.moves[taken[arc]]].flow / step.probabilities[to[arc]]);
  for (Indices* list : {&step.taken.moves, &step.taken.from, &step.taken.links}) list->resize(moves);
  for (std::size_t i = 0; i < moves; ++i) {
    const std::uint32_t move = step.taken.moves[i] = followed_[step.taken.moves[i]].move;
    step.taken.from[i] = step.moves.from[move];
    step.taken.links[i] = step.moves.links[move];
  }
}

void Walk::take(std::size_t step) {
  follow_likeliest(steps_[step - 1], steps_[step].moves);
  choose_beam(spread(), steps_[step], step + 1 == steps_.size());
  join(steps_[step]);
}

// A best-first search backwards. An arc's share is at most 1, so whole ways come out in order.
std::vector<WeightedPath> Walk::paths_to(std::uint32_t place, std::size_t count) const {
  struct Partial {
    double share;
    std::size_t step;
    std::uint32_t place;
    std::vector<std::pair<Link, Term>> later;  ///< The facts from this place on.

    bool operator<(const Partial& other) const { return share < other.share; }
  };
  std::priority_queue<Partial> open;
  open.push({1, steps_.size() - 1, place, {}});
  std::map<std::vector<std::pair<Link, Term>>, double> found;
  for (std::size_t visits = 0; !open.empty() && (found.empty() || visits < 15 * count); ++visits) {
    const Partial partial = open.top();
    open.pop();
    if (partial.step == 0) {
      std::vector<std::pair<Link, Term>> facts;
      for (const std::pair<Link, Term>& fact : partial.later) {
        const auto earlier = std::ranges::find(facts, fact.second, &std::pair<Link, Term>::second);
        earlier == facts.end() ? facts.push_back(fact) : void(facts.erase(earlier + 1, facts.end()));
      }
      found[facts] += partial.share;
      continue;
    }
    // Among many equally likely ways, the search would go wide and never deep.
    if (visits >= 12 * count && found.empty()) open = {};
    const Step& step = steps_[partial.step];
    for (std::size_t arc = 0; arc < step.arcs.to.size(); ++arc) {
      if (step.arcs.to[arc] != partial.place) continue;
      const std::uint32_t taken = step.arcs.taken[arc];
      const double weight = step.arcs.weights[arc];
      Partial longer{partial.share * weight * weight, partial.step - 1, step.taken.from[taken], partial.later};
      if (step.taken.links[taken] < index_.links())
        longer.later.emplace(longer.later.begin(), step.taken.links[taken], step.beam[partial.place]);
      open.push(std::move(longer));
    }
  }
  std::vector<WeightedPath> paths;
  paths.reserve(found.size());
  for (const auto& [facts, share] : found) paths.push_back({facts, share});
  std::ranges::stable_sort(paths, std::greater(), &WeightedPath::share);
  paths.resize(std::min(count, paths.size()));
  return paths;
}

}  // namespace rollick::ranker
