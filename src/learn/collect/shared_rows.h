#pragma once

#include <memory>

#include "nn/backend.h"

namespace rollick {

/// One worker's rows in a part of a SharedBatch.
struct SharedRows {
  /// Its `start` writes the first of these rows, and its `run` reads them once the batch is back. Given room for fewer
  /// outputs than the part has, `run` gives the last ones. This object must outlive it, and may be filled in later.
  std::unique_ptr<Inference> inference() const;

  Range rows{};
  SharedBatch* batch = nullptr;
  std::size_t part = 0;
};

}  // namespace rollick
