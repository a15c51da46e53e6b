#pragma once

#include <span>

namespace rollick {

/// Where the episodes of one env are shown or recorded.
class Renderer {
 public:
  virtual ~Renderer() = default;

  /// Draws the env as it now is. A native env is drawn from its `observation`.
  virtual void show(std::span<const float> observation) = 0;

  /// Completes a recording. Without this, none is kept.
  virtual void finish() = 0;
};

}  // namespace rollick
