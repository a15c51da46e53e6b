#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/embedded.h"
#include "domains/proofs/logic/syntax.h"

namespace rollick::logic {

/// The name of the graph that is compiled in.
inline constexpr const char* demo_graph = "demo";

/// The options env.columns and env.infer_layout.
struct GraphLayout {
  std::vector<std::string> columns{};
  bool infers = true;
};

struct GraphTexts {
  Source train{};
  Source valid{};
  Source test{};
  Source rules{};
  std::optional<std::uint64_t> split_seed{};  ///< If set, a tenth of `train` goes to `valid` and a tenth to `test`.
  GraphLayout layout{};
  std::vector<std::string> relations{};  ///< The graph has these too, with or without facts.
};

/// Reads a folder, a lone file of triples or the demo. Throws InputError.
GraphTexts read_graph_files(const std::string& graph, const GraphLayout& layout, std::uint64_t split_seed,
                            bool with_rules);
Source read_source(const std::string& path);

}  // namespace rollick::logic

namespace rollick {
/// The files of examples/family.
const EmbeddedFiles& embedded_demo();
}  // namespace rollick
