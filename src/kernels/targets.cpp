#include "kernels/targets.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#if HWY_ARCH_X86
#include <xmmintrin.h>
#endif

#include "core/compiler.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick::kernels {
namespace {

const std::vector<std::int64_t>& machine_targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

std::string name_of(std::int64_t target) {
  if (target == HWY_SCALAR || target == HWY_EMU128) return "scalar";
  if (HWY_ARCH_ARM) return "NEON";  // Highway has several, which differ in nothing that the kernels use.
  return target == HWY_AVX3 ? "AVX-512" : hwy::TargetName(target);
}

std::size_t chosen = 0;

}  // namespace

std::vector<std::string> available_targets() {
  std::vector<std::string> names;
  for (const std::int64_t target : machine_targets()) names.push_back(name_of(target));
  return names;
}

std::string current_target() { return name_of(machine_targets()[chosen]); }

std::string missing_target() {
  for (const std::int64_t target : {HWY_AVX3, HWY_AVX2, HWY_SSE4}) {
    if ((hwy::SupportedTargets() & target) != 0) return (HWY_TARGETS & target) != 0 ? "" : name_of(target);
  }
  return "";
}

void use_target(const std::string& name) {
  const std::vector<std::string> names = available_targets();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] != name) continue;
    hwy::SetSupportedTargetsForTest(machine_targets()[i]);
    chosen = i;
    return;
  }
  throw InputError(
      fmt::format("this machine has no instruction set {}; it has {}", in_quotes(name), joined(names, ", ")));
}

#if HWY_ARCH_X86
constexpr unsigned flush_results_and_inputs = 0x8040;
FlushDenormals::FlushDenormals() : earlier_(_mm_getcsr()) { _mm_setcsr(earlier_ | flush_results_and_inputs); }
FlushDenormals::~FlushDenormals() { _mm_setcsr(earlier_); }
#elif defined(__aarch64__)
constexpr unsigned flush_to_zero = 1U << 24;
FlushDenormals::FlushDenormals() : earlier_(static_cast<unsigned>(float_control())) {
  set_float_control(earlier_ | flush_to_zero);
}
FlushDenormals::~FlushDenormals() { set_float_control(earlier_); }
#else
FlushDenormals::FlushDenormals() = default;
FlushDenormals::~FlushDenormals() = default;
#endif

}  // namespace rollick::kernels
