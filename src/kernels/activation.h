#pragma once

namespace rollick {

enum class Activation { none, tanh, relu };

}  // namespace rollick
