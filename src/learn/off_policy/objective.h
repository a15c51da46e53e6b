#pragma once

#include <optional>
#include <string>
#include <vector>

#include "learn/off_policy/options.h"
#include "learn/replay/transitions.h"
#include "nn/expression.h"

namespace rollick {

/// All of an algorithm's networks and losses as one graph. Its input is a transition, then that transition's importance
/// weight, then standard normal noise in the remaining columns.
struct Objective {
  /// A number for each row, whose mean is logged, and minimised if it `is_loss`.
  struct Term {
    const char* metric;
    std::size_t layer;
    bool is_loss;
    bool with_actor;  ///< Only the updates of the actor compute it.
  };

  /// Parameters with an Adam of their own.
  struct Group {
    Range parameters{};
    std::size_t target = 0;  ///< Where its target copy starts; 0 if it has none.
    bool with_actor = false;
  };

  NetworkSpec network{};
  NetworkSpec policy{};  ///< The part that acts.
  NetworkSpec stored{};  ///< That part and the value, which a policy file keeps.
  ActionMap action_map{};
  std::vector<Term> terms{};  ///< Those `with_actor` come last.
  std::vector<Group> groups{};
};

/// Builds an Objective. The networks of one group must be added one after another, and so must their target copies.
class ObjectiveBuilder {
 public:
  enum class Use {
    learning,
    frozen,  ///< The same parameters, which this use does not train.
    target,  ///< The target copy.
  };

  enum class Part { actor, critic, value, temperature };

  struct Gaussian {
    Expression mean;
    Expression log_std;
  };

  /// Throws InputError.
  ObjectiveBuilder(const OffPolicyOptions& options, const EnvInfo& env);
  ObjectiveBuilder(const ObjectiveBuilder&) = delete;
  ObjectiveBuilder& operator=(const ObjectiveBuilder&) = delete;

  Expression observation() { return input(columns_.observation); }
  Expression next_observation() { return input(columns_.next_observation); }
  Expression action() { return input(columns_.action); }
  Expression reward() { return input({columns_.reward, 1}); }
  Expression discount() { return input({columns_.discount, 1}); }
  Expression noise();  ///< New columns, one for each real number of an action.

  /// Scores of the next observation's choices, with the illegal ones far below the rest.
  Expression legal_next(Expression scores) { return legal(scores, columns_.next_mask); }

  /// For real actions: the mean before the squash, and a log deviation that depends on the observation.
  Gaussian gaussian_actor(Expression observed, Use use);

  /// The same mean alone.
  Expression actor(Expression observed, Use use);

  /// How far the policy is from a transition's action, in any action space: the cross-entropy of its choices, plus the
  /// squared error of its real numbers. This adds the actor.
  Expression imitation_error();

  /// The value of each choice. This network is the policy too.
  Expression choice_values(Expression observed, bool duelling, Use use);

  /// Critic number `index`.
  Expression critic(std::size_t index, Expression observed, Expression acted, Use use);
  Expression value(Expression observed, Use use);
  Expression constant(const char* name, float initial, Use use);

  /// The loss of some critics, each given as its value less its target. It applies importance weights, and makes the
  /// first error the transition's priority.
  void minimize_errors(const char* metric, const std::vector<Expression>& errors, bool huber = false);

  void minimize(Part part, const char* metric, Expression loss) { add_term(part, metric, loss, true); }
  void report(Part part, const char* metric, Expression number) { add_term(part, metric, number, false); }

  /// Names a layer that is read outside an update.
  void add_output(const std::string& name, Expression expression);

  /// Makes it the output "value" of the policy file. No update computes it.
  void keep_value(Expression value) { value_ = value.layer; }

  Objective finish();

 private:
  Expression at(std::size_t layer) { return {&objective_.network, layer}; }
  Expression input(Range columns);
  Expression legal(Expression scores, Range mask);
  Expression dense(const std::string& name, std::size_t from, std::size_t width, float gain);
  std::size_t actor_features(const std::string& prefix, Expression observed);
  std::size_t critic_features(const std::string& name, Expression observed, std::optional<Expression> acted);
  void add_fixed_deviation();
  void add_term(Part part, const char* metric, Expression number, bool is_loss);

  /// Calls `add(prefix of the names)`, and gives the layers that it adds to a part, for this use.
  template <typename Add>
  auto adding(Part part, Use use, const Add& add);

  const OffPolicyOptions& options_;
  EnvSpec env_;
  TransitionColumns columns_;
  Body body_;
  Objective objective_;
  std::size_t value_ = 0;
};

/// The outputs of an Objective's network that are not the policy's.
inline constexpr const char* priority_output = "td_error";
inline constexpr const char* imitation_output = "imitation_error";
inline constexpr const char* imitation_weight_output = "imitation_weight";

}  // namespace rollick
