#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"

namespace rollick {

/// The arguments of moves, analyze, match and play. Each command returns what to print.
struct GameCommand {
  std::string game;
  std::string first;
  std::string second;
  std::vector<std::string> settings;
  Path positions;
  std::size_t games = 100;
  std::optional<std::size_t> opening;
  std::size_t seat = 1;
  std::optional<std::uint64_t> seed;
  std::size_t threads = 0;
  bool json = false;

  std::string moves() const;
  std::string analyze() const;
  std::string match() const;
  std::string play() const;
};

}  // namespace rollick
