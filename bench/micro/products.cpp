// Matrix products. A name ends in rows x depth x columns.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "kernels/low_matmul.h"
#include "micro.h"
#include "nn/native/tile.h"

namespace rollick::micro {
namespace {

using native::tile_rows;

/// The jobs that a dense layer gives the kernel, and the bare product.
enum class Pass { plain, forward, input_gradient, weight_gradient };

struct Shape {
  std::size_t rows;
  std::size_t depth;
  std::size_t columns;
};

struct Case {
  Shape shape;
  Pass pass = Pass::plain;
  bool sparse =
      false;  ///< A ReLU network, and otherwise a tanh one. Skipped zeros count as work, so may pass the peak.
};

std::string text_of(Shape shape) { return fmt::format("{}x{}x{}", shape.rows, shape.depth, shape.columns); }

template <typename Call>
void measure_product(benchmark::State& state, Shape shape, double peak, const Call& call) {
  const std::size_t flop = 2 * shape.rows * shape.depth * shape.columns;
  const std::clock_t start = std::clock();  // Processor time, as the library's own rates use.
  measure(state, "FLOP", flop, call);
  const double seconds = static_cast<double>(std::max<std::clock_t>(std::clock() - start, 1)) / CLOCKS_PER_SEC;
  state.counters["percent_of_peak"] =
      100 * static_cast<double>(flop) * static_cast<double>(state.iterations()) / seconds / peak;
}

void matmul(benchmark::State& state, const Case& test, double peak) {
  const auto [rows, depth, columns] = test.shape;
  const bool transposed = test.pass == Pass::weight_gradient;
  const double scale = 1 / std::sqrt(static_cast<double>(depth));
  Random random;
  Matrix a = uniform_matrix(transposed ? depth : rows, transposed ? rows : depth, random);
  for (std::size_t i = 0; test.sparse && i < a.rows(); ++i) {
    for (float& value : a.view().row(i)) value = std::max(value, 0.0F);
  }
  const Matrix b = uniform_matrix(depth, columns, random, -scale, scale);
  const Matrix bias = uniform_matrix(1, columns, random);
  const Matrix outputs = uniform_matrix(test.pass == Pass::input_gradient ? rows : 0, columns, random);
  Matrix c(rows, columns);
  const Activation activation = test.sparse ? Activation::relu : Activation::tanh;
  const kernels::Product product{.a = a,
                                 .b = b,
                                 .c = c,
                                 .transpose_a = transposed,
                                 .a_is_sparse = test.sparse,
                                 .accumulate = transposed,
                                 .bias = test.pass == Pass::forward ? bias[0] : nullptr,
                                 .activation = test.pass == Pass::plain || transposed ? Activation::none : activation,
                                 .derivative_at = outputs};
  measure_product(state, test.shape, peak, [&] { kernels::matmul(product); });
}

/// A weight gradient packs its b each time, as in a tile.
void low_matmul(benchmark::State& state, const Case& test, kernels::LowPrecision precision, std::size_t unit,
                double peak) {
  const auto [rows, depth, columns] = test.shape;
  const bool transposed = test.pass == Pass::weight_gradient;
  Random random;
  const Matrix a = uniform_matrix(transposed ? depth : rows, transposed ? rows : depth, random);
  const Matrix b = uniform_matrix(depth, columns, random);
  Matrix c(rows, columns);
  kernels::LowMatrix low;
  Buffer<std::uint32_t> scratch;
  kernels::pack_low(b, precision, low);
  kernels::use_dot_unit(precision, unit);
  measure_product(state, test.shape, peak, [&] {
    if (transposed) kernels::pack_low(b, precision, low);
    kernels::low_matmul({.a = a, .c = c, .transpose_a = transposed, .accumulate = transposed}, low, scratch);
  });
  kernels::use_dot_unit(precision, 0);
}

void register_low_products(const char* name, kernels::LowPrecision precision, double peak) {
  const std::vector<kernels::DotUnit>& units = kernels::dot_units(precision);
  for (std::size_t unit = 0; unit + 1 < units.size(); ++unit) {
    const auto add = [&](const char* kind, const Case& test) {
      enrol(fmt::format("low_matmul/{}/{}/{}/{}", name, units[unit].name, kind, text_of(test.shape)), low_matmul, test,
            precision, unit, peak);
    };
    for (const std::size_t width : {64U, 128U, 256U}) {
      add("forward", {{tile_rows, width, width}});
      if (precision == kernels::LowPrecision::bf16)
        add("weight_gradient", {{width, tile_rows, width}, Pass::weight_gradient});
    }
  }
}

void thin_matmul(benchmark::State& state, Shape shape, double peak) {
  Random random;
  const Matrix a = uniform_matrix(shape.rows, shape.depth, random);
  const Matrix b = uniform_matrix(shape.columns, shape.depth, random);
  const Matrix bias = uniform_matrix(1, shape.columns, random);
  Matrix c(shape.rows, shape.columns);
  measure_product(state, shape, peak, [&] { kernels::thin_matmul(a, b, bias[0], c); });
}

}  // namespace

void register_products(double peak) {
  register_low_products("bf16", kernels::LowPrecision::bf16, peak);
  register_low_products("int8", kernels::LowPrecision::int8, peak);
  const auto add = [&](const std::string& kind, const Case& test) {
    enrol(fmt::format("matmul/{}/{}", kind, text_of(test.shape)), matmul, test, peak);
  };
  for (std::size_t side = 64; side <= 4096; side *= 2) add("square", {{side, side, side}});
  for (const bool sparse : {false, true}) {
    const std::string prefix = sparse ? "sparse_" : "";
    for (const std::size_t width : {32U, 64U, 256U}) {
      add(prefix + "forward", {{tile_rows, width, width}, Pass::forward, sparse});
      add(prefix + "input_gradient", {{tile_rows, width, width}, Pass::input_gradient, sparse});
      add(prefix + "weight_gradient", {{width, tile_rows, width}, Pass::weight_gradient, sparse});
    }
  }
  // The two ends of a network with 4 inputs and 2 outputs, and a hidden layer acting on one observation.
  for (const std::size_t width : {64U, 256U}) {
    add("shallow_forward", {{tile_rows, 4, width}, Pass::forward});
    add("shallow_input_gradient", {{tile_rows, 2, width}, Pass::input_gradient});
    add("few_rows_weight_gradient", {{2, tile_rows, width}, Pass::weight_gradient});
    add("few_rows_forward", {{1, width, width}, Pass::forward});
    const Shape head{tile_rows, width, 2};
    enrol("thin_matmul/" + text_of(head), thin_matmul, head, peak);
  }
}

}  // namespace rollick::micro
