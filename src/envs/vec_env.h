#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/items.h"
#include "core/matrix.h"
#include "core/observation_check.h"
#include "rollick/spaces.h"

namespace rollick {

/// What is known of an env without stepping it.
struct EnvInfo {
  std::string name;
  EnvSpec spec;
  bool has_masks = false;
  std::size_t agents = 1;       ///< Rows that each env has, one after another.
  bool may_idle = false;        ///< A row may not act at every step.
  bool in_python = false;       ///< Its code is Python, so it is probably slow.
  bool one_thread = false;      ///< The thread that started the work must step all its envs.
  bool restorable = true;       ///< A checkpoint can hold its state. If not, it starts new episodes when it is loaded.
  std::size_t fixed_count = 0;  ///< If not 0, every batch has this many envs, whatever is asked for.
  bool one_batch = false;       ///< The user passed an env object, which cannot be duplicated.
  std::string layout{};         ///< As in Policy.
  /// If not 0, a row has items made of so many tokens, and its action is the place of one. Such an env has no time
  /// limit.
  std::size_t item_tokens = 0;
  std::string length_option{};  ///< The option that limits an episode's length, if that is not env.max_steps.
  std::size_t teams = 0;        ///< Opposing teams, each an equal run of the agents; 0 if the env does not say.
  /// What the env counts for a row in an episode. The first count decides which team has won; with none, returns do.
  std::vector<std::string> results{};
  /// Where an env's agents have different roles, the rest describes one role. These name that role and its agents.
  std::string role{};
  std::vector<std::string> role_agents{};
  std::string family{};        ///< Such as "atari". Its preset goes over the one for images.
  bool clips_rewards = false;  ///< Learners get rewards from -1 to 1. Returns are of the true ones.
};

/// What a batch of envs writes. A row is one agent's slot in one env. A row that does not act may still get a reward,
/// or the end of its episode; both belong to its last action.
struct EnvBuffers {
  EnvBuffers(const EnvInfo& env, std::size_t count);

  bool ended(std::size_t row) const { return (terminated[row] | truncated[row]) != 0; }
  const float* mask(std::size_t row) const { return masks.view().empty() ? nullptr : masks[row]; }

  Matrix observations;  ///< Where an episode has just ended, the next episode's first observation.
  Matrix masks;         ///< [envs, choices], 1 where legal; empty if the env has no masks.
  ItemLists items;      ///< Empty if the env has none.
  Buffer<float> rewards;
  Buffer<std::uint8_t> terminated;  ///< The task itself ended.
  Buffer<std::uint8_t> truncated;   ///< The time limit was reached. Both can hold at once.
  Buffer<std::uint8_t> acted;       ///< The row took part in the last step.
  Buffer<std::uint8_t> acting;      ///< Its action in the next step counts. If not, its observation means nothing.
  Matrix final_observations;        ///< Written only in rows that have just ended.
  Matrix final_masks;               ///< Written only in rows that have just been truncated and not terminated.
  Matrix results;                   ///< Written only in rows that have just ended.
};

/// A batch of envs for one thread, each at the start of an episode when made. It owns time limits, and resets an env in
/// the step that ends its episode.
class VecEnv {
 public:
  /// `indices` are the envs' numbers in the whole run.
  VecEnv(EnvInfo info, Range indices);
  virtual ~VecEnv() = default;

  const EnvInfo& info() const { return info_; }
  Range indices() const { return indices_; }
  std::size_t rows() const { return indices_.count * info_.agents; }

  /// Writes the present observations and masks. Like `step`, it throws Error, naming the env, for a number that is not
  /// finite or not one of its field's values, or a mask with no legal choice.
  void observe(EnvBuffers& out);

  /// `actions` is [rows, action size], with tight rows.
  void step(ConstMatrixView actions, EnvBuffers& out);

  /// The batches of an env's roles share their envs. Each is told its actions before any of them takes the step.
  virtual void announce(ConstMatrixView /*actions*/) {}

  /// One record for each env, all of one size, so that a run can be split into other batches when it is loaded.
  virtual std::string save() const = 0;
  virtual void load(std::string_view records) = 0;

 private:
  virtual void write_observations(EnvBuffers& out) = 0;
  virtual void advance(ConstMatrixView actions, EnvBuffers& out) = 0;

  void check_observations(EnvBuffers& out) const;
  void check_observation(std::span<const float> observation, std::size_t row) const;
  [[noreturn]] void fail(std::size_t row, const std::string& problem) const;

  EnvInfo info_;
  Range indices_;
  ObservationCheck check_;
};

}  // namespace rollick
