#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/spaces.h"
#include "learn/replay/frames.h"
#include "learn/replay/replay.h"
#include "learn/replay/transitions.h"

namespace rollick {

/// The newest transitions, each in a *slot*. The bytes of their observations are kept as frames, each only once.
/// Room for frames is fixed, so if steps share fewer than expected, the oldest transitions go early.
class TransitionReplay {
 public:
  struct Sizes {
    std::size_t capacity;
    std::size_t steps_apart;  ///< The most transitions that come between two which share a frame.
    bool keeps_all = false;   ///< It has room for frames even if none is shared.
  };

  TransitionReplay(const EnvInfo& env, const Sizes& sizes);

  static double bytes_for(const EnvInfo& env, const Sizes& sizes);

  /// Returns the numbers of the transitions that went early to make room.
  Range add(const float* transition);
  void read(std::size_t slot, float* transition) const;

  std::size_t added() const { return static_cast<std::size_t>(records_.added()); }
  std::size_t slot_of(std::size_t number) const { return number % capacity_; }
  std::size_t used_slots() const { return records_.count(); }
  std::size_t count() const { return added() - oldest_; }
  std::size_t draw(Random& random) const;

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  void add_with_frames(const float* transition);

  /// A record starts with these. For each ring: its `oldest_shared` before the transition came, and the numbers of the
  /// frames of both observations. The transition's other columns follow.
  std::span<const std::int64_t> words_of(std::size_t number) const;
  bool has_lost_frames(std::size_t number) const;

  TransitionColumns columns_;
  ObservationColumns observed_;
  std::size_t capacity_;
  std::vector<FrameRing> rings_;
  std::size_t words_;            ///< Of all rings, in a record.
  std::array<Range, 3> others_;  ///< The columns that are not bytes.
  std::vector<std::int64_t> record_;
  Replay records_;
  std::size_t oldest_ = 0;  ///< The number of the oldest transition that is held.
};

}  // namespace rollick
