#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/matrix.h"
#include "nn/network_spec.h"

namespace rollick {

/// The rows of a SharedBatch that go through one network.
struct BatchPart {
  std::vector<std::string> outputs{};
  std::size_t rows = 0;
  const NetworkSpec* network = nullptr;  ///< Null for the backend's own, as `publish` leaves it.
  std::span<const float> parameters{};   ///< The first of another network.
};

/// Rows that many threads fill, and that make the trip to a GPU together: one upload, one launch and one download.
/// Between `start` and `wait` nothing else may touch it.
class SharedBatch {
 public:
  virtual ~SharedBatch() = default;

  virtual MatrixView inputs(std::size_t part) const = 0;        ///< [rows, input width]
  virtual ConstMatrixView outputs(std::size_t part) const = 0;  ///< [the widths of the outputs together, rows]

  /// For a part that has a network of its own.
  virtual void set_parameters(std::size_t part, std::span<const float> parameters) = 0;

  virtual void start() = 0;
  virtual void wait() = 0;
};

}  // namespace rollick
