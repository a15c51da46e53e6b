#include "envs/grid/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/os/system.h"
#include "core/text.h"
#include "rollick/error.h"

namespace rollick {
namespace {

struct NamedMap {
  const char* name;
  int max_steps;
  const char* text;
};

// The first two are the maps and time limits of Gymnasium's FrozenLake-v1 and FrozenLake8x8-v1.
constexpr std::array named_maps{
    NamedMap{"4x4", 100, "SFFF\nFHFH\nFFFH\nHFFG"},
    NamedMap{"8x8", 200, "SFFFFFFF\nFFFFFFFF\nFFFHFFFF\nFFFFFHFF\nFFFHFFFF\nFHHFFFHF\nFHFFHFHF\nFFFHFFFG"},
    NamedMap{"lake", 100, "S....\nH..H.\n.....\n.H...\n..H.G"},
    NamedMap{"rooms", 200, "S..#...\n.H.#.H.\n.......\n##.###.\n...#H..\n.H....G"},
};

std::vector<std::string> map_names() {
  std::vector<std::string> names;
  names.reserve(named_maps.size());
  for (const NamedMap& map : named_maps) names.emplace_back(map.name);
  return names;
}

class GridBuilder final : public EnvBuilder {
 public:
  GridBuilder(std::string map, const GridRules& rules) : map_(std::move(map)), rules_(rules) {}

  void declare(Options& options) override {
    options.add_path("env.map", map_, map_names(), "Grids: the map.");
    options.add("env.step_reward", rules_.step_reward, {-1e6, 1e6}, "Grids: what each move pays.");
    options.add("env.hole_reward", rules_.hole_reward, {-1e6, 1e6}, "Grids: what a hole pays.");
    options.add("env.goal_reward", rules_.goal_reward, {-1e6, 1e6}, "Grids: what a goal pays.");
    options.add("env.slip", rules_.slip, {0, 1},
                "Grids: the chance that a move goes to one side or the other instead.");
    options.add("env.pay_on_exit", rules_.pay_on_exit,
                "Grids: a hole or goal pays in a last step of its own, not on arrival, so it is discounted once more.");
    options.add("env.random_starts", rules_.random_starts, "Grids: start anywhere, not only at an S.");
  }

  BuiltEnv build(const std::string& stored) const override {
    const auto* named =
        std::find_if(named_maps.begin(), named_maps.end(), [this](const NamedMap& each) { return map_ == each.name; });
    const bool built_in = named != named_maps.end();
    GridMap map = GridMap::parse(stored.empty() ? (built_in ? named->text : read_map()) : stored, map_);
    if (stored.empty() && !rules_.random_starts && !map.goal_is_reachable()) {
      notice(fmt::format("in {}, no goal can be reached from a start", map_));
    }
    GridRules rules = rules_;
    rules.max_steps = built_in ? named->max_steps : std::max(100, 4 * static_cast<int>(map.cells.size()));
    std::string text = map.text();
    const auto grid = std::make_shared<const Grid>(std::move(map), rules);
    return {std::make_shared<detail::EnvAdapter<Grid>>(*grid), grid, std::move(text)};
  }

 private:
  std::string read_map() const {
    if (std::filesystem::exists(map_)) return read_file(map_, 4 * max_grid_cells);
    throw InputError(fmt::format("env.map takes a file or a built-in map, but there is no {}; {}", map_,
                                 name_hint(Path(map_).filename().string(), map_names())));
  }

  std::string map_;
  GridRules rules_;
};

}  // namespace

std::unique_ptr<EnvBuilder> make_grid_builder(std::string map, const GridRules& rules) {
  return std::make_unique<GridBuilder>(std::move(map), rules);
}

}  // namespace rollick
