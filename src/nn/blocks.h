#pragma once

#include <string>

#include "nn/layer_list.h"
#include "nn/network_spec.h"

namespace rollick {

/// Adds the layers that one item of network.layers stands for, after `input`, and returns the last. `activation` is for
/// a dense layer on plain rows. Throws InputError if the item cannot read that input.
std::size_t add_block(NetworkSpec& spec, const ListedLayer& listed, const std::string& name, std::size_t input,
                      Activation activation);

std::size_t add_concat(NetworkSpec& spec, const std::string& name, const std::vector<std::size_t>& inputs);

}  // namespace rollick
