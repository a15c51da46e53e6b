#pragma once

// The runner of rollick/runner.h, for C and for any language that can call C. Link with -lrollick_runtime.
// Threads may share a runner. A function that fails returns null or false, and rollick_last_error says why.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct RollickRunner RollickRunner;

typedef struct RollickSizes {
  size_t observation;
  size_t action;    ///< 1 for a discrete action.
  size_t mask;      ///< A flag for each choice of each part; 0 for a box.
  size_t state;     ///< 0 unless the policy is recurrent.
  bool needs_mask;  ///< It was trained with masks.
} RollickSizes;

/// In seconds.
typedef struct RollickLatency {
  int64_t calls;
  double mean;
  double p50;
  double p95;
  double p99;
} RollickLatency;

/// Loads a policy file, or a run folder's last, and warms up.
RollickRunner* rollick_runner_open(const char* path);
RollickRunner* rollick_runner_from_bytes(const void* file, size_t size);

/// As rollick_runner_open, for a runner that samples its actions, as training does.
RollickRunner* rollick_runner_open_sampling(const char* path, uint64_t seed);

/// No other call on the runner may be under way. Null is allowed.
void rollick_runner_close(RollickRunner* runner);

/// Sizes and latency are zeros for a null runner.
RollickSizes rollick_runner_sizes(const RollickRunner* runner);
RollickLatency rollick_runner_latency(const RollickRunner* runner);

/// Writes the action, and allocates nothing. Each array comes with its count of elements. `mask`, in which 0
/// is illegal, and `state`, which is zeros at the start of an episode, may be null with a count of 0.
bool rollick_runner_act(const RollickRunner* runner, const float* observation, size_t observation_size, float* action,
                        size_t action_size, const uint8_t* mask, size_t mask_size, float* state, size_t state_size);

/// How many of an observation's numbers are bytes, such as an image's; 0 for a null runner.
size_t rollick_runner_observed_bytes(const RollickRunner* runner);

/// As rollick_runner_act, with the observation's byte fields in `bytes`, and its other fields, if any, in `numbers`.
bool rollick_runner_act_on_bytes(const RollickRunner* runner, const uint8_t* bytes, size_t byte_count,
                                 const float* numbers, size_t number_count, float* action, size_t action_size,
                                 const uint8_t* mask, size_t mask_size, float* state, size_t state_size);

/// One line about the calling thread's last failure. It is valid until that thread fails again.
const char* rollick_last_error(void);

#ifdef __cplusplus
}
#endif
