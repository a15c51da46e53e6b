#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"

namespace rollick::kernels {

/// A square that slides over a grid.
struct Window {
  std::size_t size = 1;
  std::size_t stride = 1;
  std::size_t dilation = 1;
  std::size_t padding = 0;  ///< Cells of zeros on each side of the grid.

  /// Its places along a side of so many cells; 0 if it does not fit.
  std::size_t places(std::size_t side) const {
    const std::size_t reach = dilation * (size - 1) + 1;
    return side + 2 * padding < reach ? 0 : (side + 2 * padding - reach) / stride + 1;
  }

  /// Along such a side, the taps of all those places that do not fall on the padding.
  std::size_t links(std::size_t side) const;

  bool operator==(const Window&) const = default;
};

/// Which cell of a grid feeds which place of a window, through which of its *taps*. All three count row by row. A tap
/// that falls on the padding is left out, so it costs nothing.
struct ConvolutionIndex {
  struct Link {
    std::ptrdiff_t offset;  ///< Of its source, from a Cell's `base`.
    std::size_t tap;
    std::size_t run;  ///< The links from this one on whose sources and taps both follow each other.
  };

  struct Cell {
    std::uint32_t target;
    std::uint32_t base;
  };

  /// Cells with the same links, such as those of one edge. They are the rows of one matrix product.
  struct Group {
    std::vector<Link> links;
    std::vector<Cell> cells;
  };

  struct Direction {
    std::size_t sources = 0;  ///< Cells in a grid.
    std::size_t targets = 0;
    std::vector<Group> groups{};
  };

  ConvolutionIndex() = default;
  ConvolutionIndex(std::size_t height, std::size_t length, const Window& window);

  Direction forward;   ///< From inputs to outputs.
  Direction backward;  ///< From outputs to inputs.
};

/// Some cells of a Group, in any grids, as rows of the matrices of sources and of targets.
struct CellBand {
  static constexpr std::size_t most_rows = 256;

  std::span<const ConvolutionIndex::Link> links;
  std::size_t rows;
  std::uint32_t sources[most_rows];
  std::uint32_t targets[most_rows];
};

/// Goes through all cells of all grids, in bands of up to `rows`. It takes a few grids at a time, so that they stay in
/// the second-level cache from one Group to the next.
class CellBands {
 public:
  CellBands(const ConvolutionIndex::Direction& direction, ConstMatrixView sources, ConstMatrixView targets,
            std::size_t rows);

  /// Returns false after the last.
  bool next(CellBand& band);

 private:
  const ConvolutionIndex::Direction& direction_;
  std::size_t all_grids_;
  std::size_t rows_;
  Range grids_;
  std::size_t group_ = 0;
  std::size_t grid_ = 0;
  std::size_t cell_ = 0;
};

/// Numbers that follow each other in the sources, and whose weights follow each other too.
struct Stretch {
  std::ptrdiff_t offset;  ///< In floats, from a row's source.
  Range weights;
};

/// The next stretch, which it takes from `links`. It spans several cells only if `sources` has tight rows.
inline Stretch take_stretch(std::span<const ConvolutionIndex::Link>& links, ConstMatrixView sources) {
  const ConvolutionIndex::Link link = links[0];
  const std::size_t cells = sources.stride == sources.columns ? link.run : 1;
  links = links.subspan(cells);
  return {link.offset * static_cast<std::ptrdiff_t>(sources.stride),
          {link.tap * sources.columns, cells * sources.columns}};
}

}  // namespace rollick::kernels
