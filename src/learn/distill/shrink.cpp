#include "learn/distill/shrink.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rollick {
namespace {

/// `text` with another width. That is its first number, or the one that is named so.
std::string with_width(std::string text, std::size_t width) {
  const std::size_t named = text.find("width");
  const std::size_t first = text.find_first_of("0123456789", named != std::string::npos ? named : 0);
  return text.replace(first, text.find_first_of(",) ", first) - first, std::to_string(width));
}

NetworkOptions narrowed(NetworkOptions network, double factor) {
  const auto scaled = [factor](std::size_t width, std::size_t unit) {
    return unit * static_cast<std::size_t>(
                      std::max(1.0, std::round(factor * static_cast<double>(width) / static_cast<double>(unit))));
  };
  for (std::size_t& width : network.hidden) width = scaled(width, 1);
  for (std::size_t& width : network.heads) width = scaled(width, 1);
  BodyOptions& body = network.body;
  const std::vector<ListedLayer> listed = body.listed();
  if (body.layers.empty() && !listed.empty()) body.width = scaled(listed[0].width, 4);
  std::size_t unit = 1;  // Attention's heads share a width equally.
  for (const ListedLayer& layer : listed) unit = std::lcm(unit, std::max<std::size_t>(layer.heads, 1));
  for (std::size_t i = 0; i < body.layers.size(); ++i) {
    if (listed[i].width > 0) body.layers[i] = with_width(body.layers[i], scaled(listed[i].width, unit));
  }
  return network;
}

}  // namespace

void shrink(PpoOptions& options, const EnvInfo& env, double parameters) {
  constexpr int steps = 256;
  const NetworkOptions whole = options.network;
  for (int step = steps - 1; step > 0 && static_cast<double>(options.network_for(env).parameter_count()) > parameters;
       --step)
    options.network = narrowed(whole, static_cast<double>(step) / steps);
}

}  // namespace rollick
