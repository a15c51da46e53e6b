#include "search/planner.h"

#include <algorithm>
#include <utility>

#include "core/zones.h"
#include "rollick/error.h"
#include "search/timed_search.h"

namespace rollick {

const WorldModel& model_of(const Policy& policy) {
  if (!policy.model) throw Error("the policy has no model to search");
  return *policy.model;
}

Planner::Planner(const Policy& policy, SearchOptions options, std::size_t trees, ThreadPool* threads)
    : options_(std::move(options)),
      model_(model_of(policy).shape, policy.network.layers[0].width, trees, trees * options_.leaves,
             static_cast<float>(options_.temperature)),
      limit_(model_of(policy).shape.limit),
      threads_(options_.seconds > 0 ? threads : nullptr) {
  options_.reuse = false;
  model_.load(policy);
  for (std::size_t i = 0; i < trees; ++i) trees_.emplace_back(options_, model_.state_size(), model_.players());
  while (threads_ != nullptr && other_models_.size() + 1 < threads_->size())
    other_models_.emplace_back(model_of(policy).shape, policy.network.layers[0].width, 1, options_.leaves, 1.0F)
        .load(policy);
}

SearchCounts Planner::counts() const {
  SearchCounts total = model_.counts;
  for (const LearnedModel& other : other_models_) total += other.counts;
  return total;
}

void Planner::plan(std::size_t count, bool explore, const std::function<void(std::size_t, SearchInput&)>& ask,
                   const std::function<void(std::size_t, const Decision&)>& answer) {
  for (std::size_t first = 0; first < count; first += trees_.size()) {
    const std::span trees = std::span(trees_).first(std::min(trees_.size(), count - first));
    {
      const Zone zone(Activity::search, "roots");
      for (std::size_t i = 0; i < trees.size(); ++i) {
        SearchInput input{model_.observations()[i], model_.masks()[i]};
        ask(first + i, input);
        trees[i].start(model_.root(i, input.seat), *input.random, explore);
        if (input.only_move) trees[i].restrict_to(*input.only_move);
      }
    }
    model_.represent(trees.size());
    if (threads_ != nullptr) {
      std::vector<Model*> models{&model_};
      for (LearnedModel& other : other_models_) models.push_back(&other);
      search_in_time(trees[0], models, options_, *threads_);
    } else {
      run_searches(model_, trees, {});
    }
    const Zone zone(Activity::search, "decide");
    for (std::size_t i = 0; i < trees.size(); ++i) {
      trees[i].decide(decision_);
      if (!explore) decision_.variation = trees[i].variation(decision_.best);
      for (float& value : decision_.values) value *= limit_;
      for (Decision::Choice& choice : decision_.choices) {
        if (choice.value) *choice.value *= limit_;
      }
      answer(first + i, decision_);
    }
  }
}

}  // namespace rollick
