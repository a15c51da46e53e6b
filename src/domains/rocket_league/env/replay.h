#pragma once

#include <string>

#include "core/embedded.h"
#include "core/os/files.h"
#include "envs/renderer.h"
#include "rollick/rocket_league.h"

namespace rollick {

const EmbeddedFiles& embedded_replay();

namespace rocket_league {

/// Episodes seen from above, as one web page. The env draws on it, since an observation may not hold all that shows.
class ReplayPage final : public Renderer {
 public:
  /// Throws InputError unless `path` is a .html file that can be written.
  ReplayPage(Path path, double step_seconds);

  void add(const State& state, bool begins_episode);

  void show(std::span<const float> /*observation*/) override {}
  void finish() override;

 private:
  Path path_;
  double step_seconds_;
  std::string episodes_;
};

}  // namespace rocket_league
}  // namespace rollick
