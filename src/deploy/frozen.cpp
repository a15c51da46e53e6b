#include "deploy/frozen.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/os/system.h"
#include "core/text.h"
#include "nn/folding.h"
#include "nn/native/tile.h"
#include "rollick/error.h"

namespace rollick {

Network frozen(const NetworkSpec& spec, std::span<const float> parameters, const std::vector<std::string>& outputs,
               Precision precision) {
  if (spec.has_batch_norm()) {
    const Network folded = fold_batch_norms(spec, parameters);
    if (!std::all_of(folded.parameters.begin(), folded.parameters.end(), [](float x) { return std::isfinite(x); }))
      throw InputError("a BatchNorm of the network has an impossible variance");
    return frozen(folded.spec, folded.parameters, outputs, precision);
  }
  Network kept{spec.part_behind(outputs, spec.layers[0].width)};
  if (const double bytes = sizeof(float) * native::tile_floats(kept.spec, false); bytes > usable_memory() / 4)
    throw InputError(fmt::format("the network's layers need {} of memory, which is too much here", as_bytes(bytes)));
  kept.share_from(spec, parameters);
  round_weights(kept.spec, kept.parameters, precision);
  return kept;
}

}  // namespace rollick
