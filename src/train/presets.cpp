#include "train/presets.h"

namespace rollick {

const EmbeddedFiles& embedded_configs();

namespace {

EmbeddedFiles& all_presets() {
  static EmbeddedFiles files = embedded_configs();
  return files;
}

}  // namespace

const EmbeddedFiles& presets() { return all_presets(); }

void register_presets(const EmbeddedFiles& files) { all_presets().insert(files.begin(), files.end()); }

}  // namespace rollick
