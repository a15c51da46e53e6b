#include "deploy/served_policy.h"

#include "deploy/frozen.h"
#include "nn/native/inference.h"
#include "nn/native/native.h"

namespace rollick {

ServedPolicy::ServedPolicy(const Policy& policy, const std::string& source, std::optional<std::uint64_t> sampling_seed)
    : Signature(policy, source, Offsets(policy, source)),
      layout(policy.layout),
      sampling_seed_(sampling_seed),
      outputs_(Actor::outputs_for(policy.spaces.actions, policy.network)) {
  if (is_table) {
    table_ = {policy.network, policy.parameters};
    return;
  }
  const Network network = frozen(policy.network, policy.parameters, outputs_, policy.precision);
  const auto packed = std::make_shared<native::Weights>(network.spec, network.parameters);
  packed->keep_narrow(policy.precision);
  weights_ = packed;
}

InferenceSession ServedPolicy::session(std::size_t rows) const {
  const auto use = rows == 1 ? native::Tile::Use::one_row : native::Tile::Use::batches;
  InferenceSession made(*this,
                        is_table ? native::make_inference(table_.spec, table_.parameters, outputs_)
                                 : std::make_unique<native::TiledInference>(weights_, outputs_, use),
                        rows);
  if (sampling_seed_) made.sample_from(*sampling_seed_, sessions_++);
  made.warm_up();
  return made;
}

std::size_t ServedPolicy::bytes(std::size_t sessions) const {
  if (is_table) return table_.parameters.size() * sizeof(float);
  const double tile_row = native::tile_floats(weights_->spec(), false) /
                          static_cast<double>(native::tile_rows_for(weights_->spec(), false));
  return weights_->bytes() + sessions * static_cast<std::size_t>(tile_row) * sizeof(float);
}

}  // namespace rollick
