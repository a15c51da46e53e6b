#pragma once

#include "core/embedded.h"

namespace rollick {

/// The files of configs/.
const EmbeddedFiles& embedded_configs();

}  // namespace rollick
