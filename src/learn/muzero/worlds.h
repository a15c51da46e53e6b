#pragma once

#include <memory>
#include <string>

#include "learn/muzero/steps.h"

namespace rollick {

/// Some games or envs on one thread, which write what happens into step records: one for each, side by side.
class World {
 public:
  virtual ~World() = default;

  virtual void write_situations(char* records) = 0;

  /// Takes each record's action, fills in what came of it, and starts anew where an episode has ended.
  virtual void step(char* records) = 0;

  /// As a VecEnv's.
  virtual std::string save() const = 0;
  virtual void load(std::string_view bytes) = 0;
};

/// `layout` and the env outlive it.
std::unique_ptr<World> make_world(const EnvSource& env, const StepRecords& layout, const EnvBatch& batch);

/// The longest list of outcomes after a move, in some random games. 0 if lists do not tell outcomes apart, since chance
/// is sampled, or moves twice running, or has too many.
std::size_t listed_outcomes(const Rules& rules);

}  // namespace rollick
