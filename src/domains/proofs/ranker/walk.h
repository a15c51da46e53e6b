#pragma once

// A random walk from a query's entity, followed exactly but only through its likeliest entities.

#include <optional>

#include "core/matrix.h"
#include "domains/proofs/logic/links.h"

namespace rollick::ranker {

using logic::Link;
using logic::Term;
using Indices = std::vector<std::uint32_t>;

/// A query, and the training facts that it may not see.
struct Question {
  logic::OpenQuery query;
  Term hidden = -1;         ///< If not negative, the fact that has this answer is hidden.
  bool hides_pair = false;  ///< So is every other fact between the two entities.
  Term kept = -1;           ///< If the walk reaches this answer, it is a candidate however unlikely.
};

/// They bound the work of a query, whatever the size of the graph.
struct WalkLimits {
  std::size_t beam = 128;         ///< The entities that the walk goes on from after a step.
  std::size_t candidates = 512;   ///< The entities that are scored after the last step.
  std::size_t step_facts = 4096;  ///< The facts that one step follows.
};

/// One step of the walk. Its lists are columns, as the kernels take them.
struct Step {
  /// What each entity of the beam before may do: follow one of its branches, or stay. An entity's moves are together.
  struct Moves {
    Indices from;
    Indices links;
    std::vector<const logic::Branch*> branches;  ///< Null for staying.
    std::vector<float> log_sizes;
    Indices starts;  ///< Where each entity's moves start, and where the last one's end.
    std::vector<float> probabilities;
  } moves;

  /// The moves that reach the new beam.
  struct Taken {
    Indices moves;
    Indices from;
    Indices links;
  } taken;

  /// Each way into the new beam: a fact, or staying.
  struct Arcs {
    Indices taken;
    Indices to;
    std::vector<float> weights;  ///< The root of the arc's share of the probability of its end.
  } arcs;

  std::vector<Term> beam;
  std::vector<float> probabilities;  ///< That the walk is at each entity of the beam.
};

/// A way from the query's entity to an answer.
struct WeightedPath {
  std::vector<std::pair<Link, Term>> facts;  ///< Each link, and the entity that it leads to.
  double share = 0;                          ///< Of the walk's probability of that answer.
};

/// For one thread. The index outlives it.
class Walk {
 public:
  Walk(const logic::LinkIndex& index, std::size_t length, const WalkLimits& limits);

  /// Sets the beam of step 0.
  void start(const Question& question);

  /// Lists the moves of a step from 1 on, all but their probabilities.
  Step::Moves& list_moves(std::size_t step);

  /// Takes the step by those probabilities. The walk comes back to the query's entity only in the last step, and only
  /// if the query's link may loop. The last beam leaves out the answers that the query sees among the training facts.
  void take(std::size_t step);

  const std::vector<Step>& steps() const { return steps_; }
  const Question& question() const { return question_; }

  /// Without the hidden facts.
  std::span<const logic::Branch> branches(Term entity) const {
    if (question_.hidden >= 0 && (entity == question_.query.entity || entity == question_.hidden))
      return visible_[entity == question_.hidden ? 1 : 0].branches;
    return index_.branches(entity);
  }

  /// The training facts' answers that the query sees.
  std::span<const Term> known_answers() const {
    return logic::LinkIndex::ends_among(branches(question_.query.entity), question_.query.link);
  }

  /// An entity's place in the newest beam.
  std::optional<std::uint32_t> place_of(Term entity) const {
    const std::uint32_t place = places_[logic::number_of(entity)];
    return place == 0 ? std::nullopt : std::optional(place - 1);
  }

  /// Up to `count` of the likeliest ways to a place in the last beam, the likeliest first. Loops are cut out.
  std::vector<WeightedPath> paths_to(std::uint32_t place, std::size_t count) const;

 private:
  struct Visible {
    std::vector<logic::Branch> branches;
    std::vector<Term> ends;
  };

  /// A move that is followed, to the first `count` of its ends.
  struct Followed {
    const Term* ends;
    std::uint32_t count;
    std::uint32_t move;
    float flow;  ///< The probability that it brings to each end.
  };

  void hide(Term entity, Term other, Link link, Visible& visible) const;
  void follow_likeliest(const Step& before, const Step::Moves& moves);
  std::span<const Term> spread();
  void choose_beam(std::span<const Term> reached, Step& step, bool is_last);
  void join(Step& step) const;

  const logic::LinkIndex& index_;
  WalkLimits limits_;
  Question question_;
  std::array<Visible, 2> visible_;  ///< Of the query's entity, and of the hidden answer.
  std::vector<Step> steps_;
  std::vector<Followed> followed_;
  std::vector<Term> reached_;
  std::vector<float> arriving_;  ///< For each entity; all zero between steps.
  Indices places_;               ///< For each entity, 1 + its place in the newest beam, or 0.
  std::span<const Term> placed_;
};

/// The natural logarithm of a count of at least 1.
float log_of_count(std::size_t count);

}  // namespace rollick::ranker
