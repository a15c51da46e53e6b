#pragma once

// An env as a shared library, in C or in any language that can export a C function. It links nothing of rollick's:
//
//     cc -O2 -shared -fPIC -I INCLUDE_FOLDER mine.c -o libmine.so
//     rollick train ppo ./libmine.so
//
// A later version of this interface only adds to the ends of these structs, and rollick goes on loading earlier ones.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rollick/detail/exported.h"

#define ROLLICK_PLUGIN_VERSION 2

#ifdef __cplusplus
extern "C" {
#endif

/// The env's only source of chance. It is valid during the call that is given it.
typedef struct RollickRandom {
  double (*uniform)(struct RollickRandom* random);  ///< In [0, 1).
  double (*normal)(struct RollickRandom* random);   ///< Standard normal.
  void* generator;                                  ///< rollick's own.
} RollickRandom;

/// Some numbers. An observation's are all discrete or all real. An action may have both, with the discrete ones first.
typedef struct RollickSpace {
  int size;
  const int* counts;  ///< Number i is one of 0 to counts[i] - 1, or is real if that is 0. Null if all are real.
  const float* low;   ///< `size` bounds of each kind, which only real numbers obey. Null for no bound.
  const float* high;
} RollickSpace;

/// An array of bytes in an observation, such as an image.
typedef struct RollickBytes {
  const char* name;
  int shape[4];  ///< Up to four axes, and then zeros: {84, 84, 3} is a colour image.
} RollickBytes;

/// Several threads call these functions at once, each with its own states, so all that changes must be in the state.
/// A state is copied and saved byte for byte, so it holds no pointer. rollick owns resets and the time limit.
typedef struct RollickEnv {
  int version;  ///< ROLLICK_PLUGIN_VERSION
  size_t state_size;
  RollickSpace observation;
  RollickSpace actions;
  int max_steps;  ///< An episode is truncated after this many steps; 0 for no limit.

  /// `state` starts all zero.
  void (*reset)(void* state, RollickRandom* random);

  /// Returns the reward, and sets `*terminated` if the task has ended. A discrete number of `action` is whole, and a
  /// real one is within its bounds.
  float (*step)(void* state, const float* action, bool* terminated, RollickRandom* random);

  /// `observation` starts all zero.
  void (*observe)(const void* state, float* observation);

  /// Optional, for discrete actions. `legal` starts all false, and has a flag for each choice of each discrete number
  /// in turn.
  void (*legal_actions)(const void* state, bool* legal);

  /// Optional, since version 2: the observation also has these arrays, which `observe_bytes` writes one after another
  /// into bytes that start all zero. If they are all of it, `observation.size` is 0 and `observe` is null.
  int byte_array_count;
  const RollickBytes* byte_arrays;
  void (*observe_bytes)(const void* state, uint8_t* bytes);
} RollickEnv;

/// The one function that a plug-in defines. What it returns must last while the library is loaded.
ROLLICK_DETAIL_EXPORTED const RollickEnv* rollick_env(void);

#ifdef __cplusplus
}
#endif
