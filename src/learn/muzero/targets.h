#pragma once

#include <atomic>

#include "learn/muzero/networks.h"
#include "learn/muzero/steps.h"

namespace rollick {

/// Makes rows to learn from. The replay holds a record of each env in turn, so a step's successor is `envs` records on.
class Targets {
 public:
  /// All four arguments outlive it.
  Targets(const MuZeroOptions& options, const MuZeroNetworks& networks, const StepRecords& layout,
          const Replay& replay);

  /// Unrolls from the record of this number. Any thread may call it.
  void write_row(std::int64_t number, Random& random, float* row);

  /// The n-step target for a seat: of the position, or else of the action that was taken there.
  float of_position(std::int64_t number, std::size_t seat) const;
  float of_action(std::int64_t number, std::size_t seat) const;

  /// Whether any target has been beyond the model's limit.
  bool clipped() const { return clipped_; }

 private:
  using Stage = UnrollColumns::Stage;

  bool has_next(std::int64_t number) const;
  void write_number(float value, float* bins);
  template <typename OfSeat>
  void write_values(std::size_t mover, const Stage& stage, float* row, const OfSeat& of_seat);
  void write_position(std::int64_t number, const Stage& stage, float* row);
  void write_afterstate(std::int64_t number, const Stage& stage, float* row);
  void write_end(const char* record, const Stage& stage, float* row);

  const MuZeroOptions& options_;
  const WorldModel::Shape& shape_;
  const UnrollColumns& columns_;
  const StepRecords& layout_;
  const Replay& replay_;
  std::int64_t envs_;
  Support support_;
  std::atomic<bool> clipped_ = false;
};

}  // namespace rollick
