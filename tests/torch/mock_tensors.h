#pragma once

#include <c10/core/Device.h>

namespace rollick {

/// Teaches LibTorch the device, on the first call. From then on it is the one accelerator, so real GPUs are tested in
/// another process.
c10::Device mock_device();

/// Counts a launch, unless it is part of a replay.
void note_launch();

enum class Transfers { counted, expected, refused };

/// What this thread's transfers between the host and that device are, while this lives.
class TransfersAre {
 public:
  explicit TransfersAre(Transfers rule);
  TransfersAre(const TransfersAre&) = delete;
  TransfersAre& operator=(const TransfersAre&) = delete;
  ~TransfersAre();

 private:
  Transfers earlier_;
};

}  // namespace rollick
