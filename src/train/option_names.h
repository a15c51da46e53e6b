#pragma once

// Options by shorter names than their own: with no table, or as Stable-Baselines3 has them.

#include <string>
#include <vector>

#include "train/setup.h"

namespace rollick {

/// The setup's option that a name stands for. A name with a dot stands for itself. Throws InputError.
std::string full_option_name(const Setup& setup, const std::string& name);

/// The same for settings. Those that count in another way than our options, such as train_freq, are converted.
std::vector<Setting> with_full_names(const Setup& setup, std::vector<Setting> settings);

}  // namespace rollick
