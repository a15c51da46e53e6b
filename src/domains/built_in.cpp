#include "domains/registration.h"

namespace rollick {
namespace {

[[maybe_unused]] const bool domains_are_registered = [] {
  register_narde();
  register_proofs();
  register_rocket_league();
  return true;
}();

}  // namespace
}  // namespace rollick
