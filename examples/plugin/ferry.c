// A plug-in: bring a ferry to rest at the quay, against a current that changes from one crossing to the next.
//
//     cc -O2 -shared -fPIC -I include examples/plugin/ferry.c -o libferry.so
//     rollick train ppo ./libferry.so

#include <rollick/plugin.h>

typedef struct {
  float distance;  // To the quay; negative beyond it.
  float speed;
  float current;
} Ferry;

static float magnitude(float value) { return value < 0 ? -value : value; }

static void reset(void* state, RollickRandom* random) {
  Ferry* ferry = state;
  ferry->distance = (float)(1 + random->uniform(random));
  ferry->current = (float)(random->uniform(random) - 0.5);
}

// The actions are 0 for astern, 1 to drift and 2 for ahead.
static float step(void* state, const float* action, bool* terminated, RollickRandom* random) {
  Ferry* ferry = state;
  const float gust = 0.1F * (float)random->normal(random);
  ferry->speed += 0.1F * (action[0] - 1 + ferry->current + gust - 0.2F * ferry->speed);
  ferry->distance -= 0.1F * ferry->speed;
  *terminated = magnitude(ferry->distance) < 0.1F && magnitude(ferry->speed) < 0.2F;
  return *terminated ? 10 : -0.1F * magnitude(ferry->distance);
}

static void observe(const void* state, float* observation) {
  const Ferry* ferry = state;
  observation[0] = ferry->distance;
  observation[1] = ferry->speed;
  observation[2] = ferry->current;
}

const RollickEnv* rollick_env(void) {
  static const int choices[] = {3};
  static const RollickEnv env = {
      .version = ROLLICK_PLUGIN_VERSION,
      .state_size = sizeof(Ferry),
      .observation = {.size = 3},
      .actions = {.size = 1, .counts = choices},
      .max_steps = 100,
      .reset = reset,
      .step = step,
      .observe = observe,
  };
  return &env;
}
