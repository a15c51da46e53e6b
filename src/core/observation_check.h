#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "rollick/spaces.h"

namespace rollick {

/// What a network needs of an observation: finite numbers, and in a discrete field one of its values.
class ObservationCheck {
 public:
  explicit ObservationCheck(std::vector<Field> fields);

  bool holds(std::span<const float> observation) const { return first_fault(observation.first(numbers_)) == numbers_; }

  /// Such as "an observation whose angle is nan", for an observation that fails the check.
  std::string fault(std::span<const float> observation) const;

 private:
  std::size_t first_fault(std::span<const float> observation) const {
    for (std::size_t i = 0; i < observation.size(); ++i) {
      if (!std::isfinite(observation[i])) [[unlikely]]
        return i;
    }
    for (std::size_t i = 0; i < categories_.size(); ++i) {
      const float value = observation[i];
      if (categories_[i] > 0 && (value < 0 || value >= static_cast<float>(categories_[i]) ||
                                 value != static_cast<float>(static_cast<int>(value))))
        return i;
    }
    return observation.size();
  }

  std::vector<Field> fields_;
  std::size_t numbers_;
  std::vector<std::size_t> categories_;  ///< Empty if no field is discrete.
};

/// Such as "no legal action for part 2", or nothing if each part of the action has a legal choice.
std::string mask_fault(const ActionSpace& actions, const float* mask);

}  // namespace rollick
