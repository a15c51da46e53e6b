// One decision of a CartPole policy, through the C interface.

#include <rollick/c_runner.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** arguments) {
  if (count != 6) {
    (void)fputs("usage: decide POLICY POSITION SPEED ANGLE SPIN\n", stderr);
    return 2;
  }
  float observation[4];
  for (int i = 0; i < 4; ++i) observation[i] = strtof(arguments[2 + i], NULL);
  float action = 0;
  RollickRunner* runner = rollick_runner_open(arguments[1]);
  const bool acted = runner != NULL && rollick_runner_act(runner, observation, 4, &action, 1, NULL, 0, NULL, 0);
  rollick_runner_close(runner);
  if (!acted) {
    (void)fprintf(stderr, "%s\n", rollick_last_error());
    return 1;
  }
  (void)puts(action == 1 ? "push right" : "push left");
  return 0;
}
