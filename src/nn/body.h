#pragma once

#include <string>
#include <vector>

#include "core/options.h"
#include "nn/layer_list.h"
#include "nn/network_spec.h"
#include "rollick/spaces.h"

namespace rollick {

/// The options for the layers between the observation and network.hidden.
struct BodyOptions {
  std::string architecture = "dense";
  std::size_t width = 0;
  std::size_t blocks = 2;
  std::vector<std::string> layers{};
  std::vector<std::size_t> shape{};
  std::size_t shape_start = 0;
  bool planes_last = false;

  void declare(Options& options);

  /// Takes the shape from a Python env's layout, unless one is set. Throws InputError if options contradict each other.
  void finalize(const Options& options, const std::string& layout);

  /// Throws InputError.
  std::vector<ListedLayer> listed() const;
  bool has(ListedLayer::Kind kind) const;
};

/// The layers that BodyOptions describe, for one env.
class Body {
 public:
  struct Ends {
    std::size_t last = 0;  ///< It has plain rows.
    std::size_t set = 0;   ///< The last layer that is a grid or entities; 0 if there is none.
  };

  /// `activation` is for dense layers on plain rows; all others have ReLU. Throws InputError.
  Body(const BodyOptions& options, Activation activation, const EnvSpec& env);

  bool empty() const { return listed_.empty(); }
  bool is_recurrent() const;
  bool reads_entities() const { return view_ == Extent::Kind::entities; }

  /// `observation` is layer 0 or a slice. A GRU widens layer 0 by its state. With `attending`, cells or entities are
  /// gathered by attention, whatever the list says. Throws InputError.
  Ends add_to(NetworkSpec& spec, const std::string& name, std::size_t observation, bool attending = false) const;

  /// Attention pooling over the layer `set`, with the rest of the observation beside it.
  std::size_t attend_to(NetworkSpec& spec, const std::string& name, std::size_t set, std::size_t observation) const;

 private:
  std::size_t present(NetworkSpec& spec, const std::string& name, std::size_t observation) const;

  /// `layer`, with the numbers of the observation that are outside the shape beside it.
  std::size_t with_rest(NetworkSpec& spec, const std::string& name, std::size_t layer, std::size_t observation) const;

  std::vector<ListedLayer> listed_;
  Activation activation_;
  std::vector<Field> fields_;
  Extent::Kind view_ = Extent::Kind::row;
  Layer input_view_;  ///< The grid or the entities, placed as if the observation were layer 0.
  Range shaped_;
};

}  // namespace rollick
