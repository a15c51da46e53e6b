#include "domains/proofs/ranker/training_data.h"

#include "core/moments.h"
#include "domains/proofs/logic/golden_order.h"

namespace rollick::ranker {

TrainingData::TrainingData(std::shared_ptr<const logic::Graph> given)
    : graph(std::move(given)),
      index(graph->train, graph->names.entities.size(), graph->names.relations.size()),
      held_out(graph->valid),
      plausible(index.plausible_queries()) {
  const std::span facts = graph->train.all();
  std::vector<bool> is_held_out(facts.size());
  const logic::GoldenOrder order(facts.size());
  const std::size_t count = graph->valid.empty() ? std::clamp<std::size_t>(facts.size() / 10, 1, 2000) : 0;
  for (std::size_t i = 0; i < count; ++i) {
    held_out.push_back(facts[order[i]]);
    is_held_out[order[i]] = facts.size() > 1;
  }
  for (std::size_t i = 0; i < facts.size(); ++i) {
    if (!is_held_out[i]) targets.push_back(facts[i]);
  }
}

bool TrainingData::valid_pairs_are_unlinked() const {
  const auto linked_among = [this](std::span<const logic::Atom> facts, std::ptrdiff_t own_links) {
    const std::size_t count = std::min<std::size_t>(facts.size(), 2000);
    const logic::GoldenOrder order(facts.size());
    Moments linked;
    for (std::size_t i = 0; i < count; ++i) {
      const auto [head, tail] = facts[order[i]].terms;
      const auto joins = [&, end = tail](const logic::Branch& branch) {
        return std::ranges::binary_search(branch.ends(), end);
      };
      if (head != tail) linked.add(std::ranges::count_if(index.branches(head), joins) > own_links ? 1 : 0);
    }
    return linked;
  };
  const Moments valid = linked_among(graph->valid, 0);
  const double usual = linked_among(graph->train.all(), 1).mean;
  return usual * valid.count > 20 && valid.mean < usual / 10;
}

}  // namespace rollick::ranker
