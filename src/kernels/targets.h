#pragma once

// Kernels pick an instruction set when first called. Each has a scalar twin in the file `*_scalar.h` beside it, which
// states its meaning and which only tests compile. A view that a kernel calls *padded* has rows with room for a whole
// number of vectors, and the kernel may read and write that room.

#include <string>
#include <vector>

namespace rollick::kernels {

/// The instruction sets that this build and this machine both have, best first.
std::vector<std::string> available_targets();

/// The one in use.
std::string current_target();

/// The machine's best instruction set if this build has no kernels for it, as when it was built for another machine.
/// Otherwise empty.
std::string missing_target();

/// Makes every kernel use `name`. No kernel may be running. Throws InputError if it is not available.
void use_target(const std::string& name);

/// While this lives, the thread treats denormal floats as zero. They arise as Adam's moments decay, and are slow.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  unsigned earlier_ = 0;
};

}  // namespace rollick::kernels
