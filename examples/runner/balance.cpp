// A control loop with a trained CartPole policy in it. The plant is this program's own: a pole on a cart, linearised.

#include <rollick/runner.h>

#include <array>
#include <cmath>
#include <iostream>

int main(int count, char** arguments) {
  if (count != 2) {
    std::cerr << "usage: balance POLICY\n";
    return 2;
  }
  try {
    const rollick::Runner runner(arguments[1]);
    std::array<float, 4> sensors{0, 0, 0.05F, 0};
    std::array<float, 1> push_right{};
    auto& [position, speed, angle, spin] = sensors;
    constexpr float tick = 0.02F;
    int ticks = 0;
    for (; ticks < 500 && std::abs(angle) < 0.2F; ++ticks) {
      runner.act(sensors, push_right);
      const float force = push_right[0] == 1 ? 10 : -10;
      sensors = {position + tick * speed, speed + tick * (0.976F * force - 0.717F * angle), angle + tick * spin,
                 spin + tick * (15.8F * angle - 1.46F * force)};
    }
    const rollick::Latency latency = runner.latency();
    std::cout << "balanced for " << ticks << " ticks; a decision took " << 1e6 * latency.mean << " us on average, "
              << 1e6 * latency.p95 << " at p95 and " << 1e6 * latency.p99 << " at p99\n";
  } catch (const rollick::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
