#pragma once

#include <benchmark/benchmark.h>

#include <string>

#include "core/matrix.h"
#include "rollick/random.h"

namespace rollick::micro {

/// `peak` is the FLOP/s that each product's speed is given as a share of.
void register_products(double peak);
void register_kernels();
void register_convolutions();
void register_envs();
void register_steps();

/// `body(state, arguments...)` reports a failure by throwing.
template <typename Body, typename... Arguments>
void enrol(const std::string& name, Body body, Arguments... arguments) {
  benchmark::RegisterBenchmark(name.c_str(), body, arguments...);
}

/// Times `call`, and reports the rate of `unit`, of which one call does `count`.
template <typename Call>
void measure(benchmark::State& state, const char* unit, std::size_t count, const Call& call) {
  for ([[maybe_unused]] auto iteration : state) call();
  state.counters[unit] = {static_cast<double>(count), benchmark::Counter::kIsIterationInvariantRate};
}

inline Matrix uniform_matrix(std::size_t rows, std::size_t columns, Random& random, double low = -1, double high = 1) {
  Matrix matrix(rows, columns);
  for (std::size_t i = 0; i < rows; ++i) {
    for (float& value : matrix.view().row(i)) value = static_cast<float>(random.uniform(low, high));
  }
  return matrix;
}

}  // namespace rollick::micro
