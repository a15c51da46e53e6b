#pragma once

#include <string>
#include <vector>

#include "core/matrix.h"

namespace rollick::ranker {

/// The size of a path network.
struct Shape {
  std::size_t links = 0;  ///< Twice the graph's relations.
  std::size_t length = 4;
  std::size_t width = 32;  ///< A multiple of `vector_floats`.
};

/// The numbers that an entity's update reads beside two vectors: see PathNetwork::describe.
inline constexpr std::size_t scalar_inputs = vector_floats;

/// Where each matrix of a path network lies in its flat parameters. Every matrix is `width` wide unless it says
/// otherwise. Staying at an entity counts as one more link, after the graph's own.
struct Layout {
  struct Block {
    template <typename T>
    View<T> in(T* parameters) const {
      return {parameters + offset, rows, columns, columns};
    }

    std::string name{};
    std::size_t offset = 0;
    std::size_t rows = 0;
    std::size_t columns = 0;
    double mean = 0;  ///< This and the next are of its first values.
    double deviation = 0;
  };

  /// What leads from one beam to the next. The first stage, whose beam is the query's entity, has no `keys`, `sizes`
  /// or `messages`.
  struct Stage {
    Block keys;        ///< [links + 1]. A state's product with a key is the logit of following that link.
    Block sizes;       ///< [1, links + 1], padded. The logit gains this times the log of the branch's size.
    Block messages;    ///< [links + 1]. A link multiplies the state that passes along it by this.
    Block update;      ///< [2 * width + scalar_inputs]
    Block bias;        ///< [links], by the query's link.
    Block norm;        ///< [2]: LayerNorm's gain, less 1, and its bias.
    Block query_gain;  ///< [links]: added to that gain, by the query's link.
  };

  explicit Layout(const Shape& given);

  std::vector<float> initial_parameters(std::uint64_t seed) const;

  Shape shape;
  std::vector<Block> blocks;  ///< All of them, in flat order.
  std::size_t size = 0;
  Block features;  ///< [2 * links]: for each link that an entity has, then for each by which the query's reaches it.
  std::vector<Stage> stages;  ///< [length + 1]
  Block hidden;               ///< [width]
  Block hidden_bias;          ///< [links]
  Block output;               ///< [links + 1]. A query's row is added to the last, which all share.
};

}  // namespace rollick::ranker
