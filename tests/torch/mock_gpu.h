#pragma once

// A GPU's rules on LibTorch's CPU kernels. Its tensors are on a device of their own, so mixing them with the host's is
// an error. A copy happens only when something waits for it, so a missing wait gives stale numbers. A replay refuses
// any transfer. Its memory can run out.

#include <atomic>
#include <memory>

#include "nn/device.h"

namespace rollick {

struct MockGpuCounts {
  std::atomic<int> blocking_transfers;  ///< Outside any queue's `copy`.
  std::atomic<int> downloads;
  std::atomic<int> downloads_under_way;
  std::atomic<std::size_t> uploaded_bytes;
  std::atomic<int> uploads;
  std::atomic<int> replays;
  std::atomic<int> captures;
  std::atomic<int> queues;  ///< Made so far. On CUDA each costs a workspace for good.
  std::atomic<int> waits;   ///< Of the host, for a queue or a mark.
  std::atomic<int> marks;
  std::atomic<int> operators;      ///< And kernels of our own, outside a replay: each is a launch.
  std::atomic<int> tf32_products;  ///< Those that CUDA would be allowed to round.
  std::atomic<std::int64_t> most_attention_rows;
  std::atomic<std::size_t> memory;
  std::atomic<std::size_t> peak_memory;
  std::atomic<std::size_t> memory_limit = SIZE_MAX;
};

MockGpuCounts& mock_gpu_counts();

/// Without `kernels`, it is as MPS is.
std::unique_ptr<Device> make_mock_gpu(const ComputeOptions& options = {}, bool kernels = true);

}  // namespace rollick
