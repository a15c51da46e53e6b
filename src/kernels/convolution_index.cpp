#include "kernels/convolution_index.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace rollick::kernels {
namespace {

/// Along one side: a source and a tap.
using SideLinks = std::vector<std::pair<std::ptrdiff_t, std::size_t>>;

/// The cells of one side, by their links. Those count their sources from the first.
using SideGroups = std::map<SideLinks, std::vector<ConvolutionIndex::Cell>>;

struct Side {
  std::size_t sources;
  std::size_t targets;
  SideGroups groups{};
};

Side side_of(std::size_t inputs, const Window& window, bool backward) {
  const std::size_t outputs = window.places(inputs);
  Side side{backward ? outputs : inputs, backward ? inputs : outputs};
  std::vector<SideLinks> by_target(side.targets);
  for (std::size_t tap = 0; tap < window.size; ++tap) {
    for (std::size_t output = 0; output < outputs; ++output) {
      // Before the first cell, this wraps round to beyond the last.
      const std::size_t input = output * window.stride + tap * window.dilation - window.padding;
      if (input < inputs) by_target[backward ? input : output].emplace_back(backward ? output : input, tap);
    }
  }
  for (std::uint32_t target = 0; target < side.targets; ++target) {
    SideLinks& links = by_target[target];
    const std::ptrdiff_t base = links.empty() ? 0 : links[0].first;
    for (auto& link : links) link.first -= base;
    side.groups[links].push_back({target, static_cast<std::uint32_t>(base)});
  }
  return side;
}

std::vector<ConvolutionIndex::Link> crossed(const SideLinks& down, const SideLinks& across, std::size_t length,
                                            std::size_t size) {
  std::vector<ConvolutionIndex::Link> links;
  for (const auto& [y, tap_y] : down) {
    for (const auto& [x, tap_x] : across)
      links.push_back({y * static_cast<std::ptrdiff_t>(length) + x, tap_y * size + tap_x, 1});
  }
  for (std::size_t next = links.size(); next-- > 1;) {
    ConvolutionIndex::Link& link = links[next - 1];
    if (links[next].offset == link.offset + 1 && links[next].tap == link.tap + 1) link.run += links[next].run;
  }
  return links;
}

ConvolutionIndex::Direction direction_of(std::size_t height, std::size_t length, const Window& window, bool backward) {
  const Side down = side_of(height, window, backward);
  const Side across = side_of(length, window, backward);
  ConvolutionIndex::Direction direction{down.sources * across.sources, down.targets * across.targets};
  for (const auto& [links_down, ys] : down.groups) {
    for (const auto& [links_across, xs] : across.groups) {
      ConvolutionIndex::Group& group = direction.groups.emplace_back();
      group.links = crossed(links_down, links_across, across.sources, window.size);
      for (const ConvolutionIndex::Cell y : ys) {
        for (const ConvolutionIndex::Cell x : xs)
          group.cells.push_back({static_cast<std::uint32_t>(y.target * across.targets + x.target),
                                 static_cast<std::uint32_t>(y.base * across.sources + x.base)});
      }
    }
  }
  return direction;
}

}  // namespace

std::size_t Window::links(std::size_t side) const {
  std::size_t count = 0;
  for (const auto& [shared, cells] : side_of(side, *this, false).groups) count += shared.size() * cells.size();
  return count;
}

ConvolutionIndex::ConvolutionIndex(std::size_t height, std::size_t length, const Window& window)
    : forward(direction_of(height, length, window, false)), backward(direction_of(height, length, window, true)) {}

CellBands::CellBands(const ConvolutionIndex::Direction& direction, ConstMatrixView sources, ConstMatrixView targets,
                     std::size_t rows)
    : direction_(direction), all_grids_(targets.rows / direction.targets), rows_(rows) {
  constexpr std::size_t floats_in_cache = 131'072;
  const std::size_t each = direction.sources * sources.stride + direction.targets * targets.stride;
  grids_.count = std::min(std::max<std::size_t>(std::bit_floor(floats_in_cache / each), 2), all_grids_);
}

bool CellBands::next(CellBand& band) {
  if (grid_ == grids_.end()) {
    group_ = (group_ + 1) % direction_.groups.size();
    if (group_ == 0) grids_ = {grids_.end(), std::min(grids_.count, all_grids_ - grids_.end())};
    grid_ = grids_.first;
  }
  if (grids_.count == 0) return false;
  const ConvolutionIndex::Group& group = direction_.groups[group_];
  band.links = group.links;
  std::size_t row = 0;
  while (row < rows_ && grid_ < grids_.end()) {
    const auto first_source = static_cast<std::uint32_t>(grid_ * direction_.sources);
    const auto first_target = static_cast<std::uint32_t>(grid_ * direction_.targets);
    const auto cells = std::span(group.cells).subspan(cell_, std::min(rows_ - row, group.cells.size() - cell_));
    for (const ConvolutionIndex::Cell cell : cells) {
      band.sources[row] = first_source + cell.base;
      band.targets[row++] = first_target + cell.target;
    }
    cell_ += cells.size();
    if (cell_ < group.cells.size()) break;
    cell_ = 0;
    ++grid_;
  }
  band.rows = row;
  return true;
}

}  // namespace rollick::kernels
