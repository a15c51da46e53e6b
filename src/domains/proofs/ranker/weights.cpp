#include "domains/proofs/ranker/weights.h"

#include <cmath>

#include "core/seeds.h"

namespace rollick::ranker {

Layout::Layout(const Shape& given) : shape(given) {
  const auto [links, length, width] = shape;
  const auto add = [this](const std::string& name, std::size_t rows, std::size_t columns, double mean,
                          double deviation) {
    blocks.push_back({name, size, rows, columns, mean, deviation});
    size += rows * columns;
    return blocks.back();
  };
  const double scale = 1 / std::sqrt(static_cast<double>(width));
  features = add("features", 2 * links, width, 0, 0.3);
  stages.resize(length + 1);
  for (std::size_t index = 0; index <= length; ++index) {
    const std::string name = "stage" + std::to_string(index);
    Stage& stage = stages[index];
    if (index > 0) {
      stage.keys = add(name + ".keys", links + 1, width, 0, 0);
      stage.sizes = add(name + ".sizes", 1, padded(links + 1), 0, 0);
      stage.messages = add(name + ".messages", links + 1, width, 0.5, 0.5);
    }
    stage.update = add(name + ".update", 2 * width + scalar_inputs, width, 0, scale);
    stage.bias = add(name + ".bias", links, width, 0, index == 0 ? 2 : 0.3);
    stage.norm = add(name + ".norm", 2, width, 0, 0);
    stage.query_gain = add(name + ".query_gain", links, width, 0, 0);
  }
  hidden = add("hidden", width, width, 0, scale);
  hidden_bias = add("hidden_bias", links, width, 0, 0.1);
  output = add("output", links + 1, width, 0, 0.02);
}

std::vector<float> Layout::initial_parameters(std::uint64_t seed) const {
  Random random = generator(seed, 0, Purpose::weights);
  std::vector<float> parameters;
  parameters.reserve(size);
  for (const Block& block : blocks) {
    for (std::size_t i = 0; i < block.rows * block.columns; ++i)
      parameters.push_back(static_cast<float>(block.mean + block.deviation * random.normal()));
  }
  return parameters;
}

}  // namespace rollick::ranker
