#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nn/network_spec.h"
#include "rollick/spaces.h"

namespace rollick {

/// The layers of network.graph, which came from another library. They take the observation to the output "features",
/// and perhaps to "critic_features" too.
class ImportedGraph {
 public:
  enum class Part { actor, critic };

  /// Throws InputError if the text is not such a graph for this observation.
  ImportedGraph(std::string_view text, const std::vector<Field>& observation);

  bool has_critic() const { return graph_.outputs.size() > 1; }

  /// Adds the layers behind these parts, once each, as OWNER.graph.NAME. Returns each part's last layer. A graph with
  /// no critic gives the actor's layers for that part. `observation` is layer 0 or a slice.
  std::vector<std::size_t> add_to(NetworkSpec& spec, const std::string& owner, std::size_t observation,
                                  const std::vector<Part>& parts) const;

 private:
  NetworkSpec graph_;
};

/// The end of a parameter's name that all copies of an imported graph have alike; empty if it is not of one.
std::string_view name_in_graph(std::string_view parameter);

}  // namespace rollick
