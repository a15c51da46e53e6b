#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace rollick {

/// One named part of an observation. Make one with a static function.
struct Field {
  enum class Type { real, discrete, byte };

  /// Real numbers, one for each pair of bounds. A bound may be infinite.
  static Field real(std::string name, std::vector<float> low, std::vector<float> high) {
    return {std::move(name), Type::real, std::move(low), std::move(high)};
  }

  /// An array of real numbers that all have the same bounds.
  static Field array(std::string name, std::vector<int> shape, float low, float high) {
    std::size_t count = 1;
    for (const int side : shape) count *= side > 0 ? static_cast<std::size_t>(side) : 0;
    return {std::move(name), Type::real, std::vector(count, low), std::vector(count, high), std::move(shape)};
  }

  /// An array of numbers from 0 to 255, such as an image, which `observe_bytes` writes. They stay bytes in rollouts and
  /// replays, and a network sees them divided by 255.
  static Field bytes(std::string name, std::vector<int> shape) {
    return {std::move(name), Type::byte, {0}, {255}, std::move(shape)};
  }

  /// One number, which is one of 0 to `count` - 1. A table is indexed by it, and a network sees it one-hot.
  static Field discrete(std::string name, int count) {
    return {std::move(name), Type::discrete, {0}, {static_cast<float>(count - 1)}};
  }

  bool operator==(const Field&) const = default;

  std::string name;
  Type type = Type::real;
  std::vector<float> low;
  std::vector<float> high;
  std::vector<int> shape{};  ///< Empty for a plain list of numbers.
};

/// What an agent may do. Make one with a static function.
struct ActionSpace {
  enum class Kind { discrete, multi_discrete, box, mixed };

  /// One of 0 to `choices` - 1.
  static ActionSpace discrete(int choices) { return {Kind::discrete, {choices}, {}, {}}; }

  /// Several discrete choices at once.
  static ActionSpace multi_discrete(std::vector<int> choices) {
    return {Kind::multi_discrete, std::move(choices), {}, {}};
  }

  /// Real numbers, which reach the env clipped to these bounds. A bound may be infinite.
  static ActionSpace box(std::vector<float> low, std::vector<float> high) {
    return {Kind::box, {}, std::move(low), std::move(high)};
  }

  /// Discrete choices and real numbers together. Where an action is one array, the choices come first.
  static ActionSpace mixed(std::vector<int> choices, std::vector<float> low, std::vector<float> high) {
    return {Kind::mixed, std::move(choices), std::move(low), std::move(high)};
  }

  bool operator==(const ActionSpace&) const = default;

  Kind kind = Kind::discrete;
  std::vector<int> choices;
  std::vector<float> low;
  std::vector<float> high;
};

/// What an env shows and takes.
struct EnvSpec {
  std::vector<Field> observation{};  ///< `observe` and `observe_bytes` each write their fields in this order.
  ActionSpace actions{};
  int max_steps = 0;  ///< rollick truncates an episode after this many steps; 0 for no limit.
  /// Text that changes when the env's behaviour does, such as its parameters. A run does not resume in another.
  std::string identity{};
  /// For convolution and attention: what the observation starts with. Either {planes, height, width}, or
  /// {entities, numbers of each}, where an entity that is all zeros is padding.
  std::vector<int> shape{};
};

}  // namespace rollick
