#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/options.h"
#include "nn/imported_graph.h"
#include "nn/layer_list.h"
#include "nn/network_spec.h"
#include "rollick/spaces.h"

namespace rollick {

/// The options for the layers between the observation and network.hidden.
struct BodyOptions {
  std::string architecture = "auto";
  std::size_t width = 0;
  std::size_t blocks = 2;
  std::vector<std::string> layers{};
  std::vector<std::size_t> shape{};
  std::size_t shape_start = 0;
  bool planes_last = false;
  std::string graph{};

  void declare(Options& options);

  /// Chooses the architecture if that is "auto", and takes the shape from a Python env's layout, unless one is set or
  /// the fields have their own. Throws InputError if options contradict each other.
  void finalize(const Options& options, const std::vector<Field>& fields, const std::string& layout);

  /// Throws InputError.
  std::vector<ListedLayer> listed() const;
  bool has(ListedLayer::Kind kind) const;

 private:
  void choose_planes(const std::vector<Field>& fields);
};

/// The layers that BodyOptions describe, for one env.
class Body {
 public:
  struct Ends {
    std::size_t last = 0;  ///< It has plain rows.
    std::size_t set = 0;   ///< The last layer that is a grid or entities; 0 if there is none, or several images.
  };

  /// `activation` is for dense layers on plain rows; all others have ReLU. Throws InputError.
  Body(const BodyOptions& options, Activation activation, const EnvSpec& env);

  bool empty() const { return listed_.empty() && !graph_; }
  const std::optional<ImportedGraph>& graph() const { return graph_; }
  bool is_recurrent() const;
  bool reads_entities() const { return view_ == Extent::Kind::entities; }

  /// `observation` is layer 0 or a slice. A GRU widens layer 0 by its state. With `attending`, cells or entities are
  /// gathered by attention, whatever the list says. Throws InputError.
  Ends add_to(NetworkSpec& spec, const std::string& name, std::size_t observation, bool attending = false) const;

  /// Attention pooling over the layer `set`, with the rest of the observation beside it.
  std::size_t attend_to(NetworkSpec& spec, const std::string& name, std::size_t set, std::size_t observation) const;

 private:
  void take_fields(bool planes_last);
  void take_shape(const BodyOptions& options, const EnvSpec& env, const ListedLayer& blamed);
  std::size_t present(NetworkSpec& spec, const std::string& name, Layer layer, std::size_t observation) const;

  /// These layers, with the rest of the observation beside them.
  std::size_t with_rest(NetworkSpec& spec, const std::string& name, std::vector<std::size_t> parts,
                        std::size_t observation) const;

  std::optional<ImportedGraph> graph_;
  std::vector<ListedLayer> listed_;
  Activation activation_;
  std::vector<Field> fields_;
  Extent::Kind view_ = Extent::Kind::row;
  std::vector<Layer> input_views_;  ///< The grids or the entities, placed as if the observation were layer 0.
  std::vector<Range> other_numbers_;
  std::vector<Range> other_bytes_;
  bool repeats_rest_ = false;  ///< Each cell or entity also gets the rest of the observation.
};

}  // namespace rollick
