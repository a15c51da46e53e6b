// Knowledge graphs. Results cross as the JSON that the commands print.

#include "bindings/python.h"
#include "domains/proofs/logic/rule_files.h"
#include "domains/proofs/output.h"

namespace rollick {
namespace {

std::string mine_graph(const std::string& options, std::size_t length, std::uint64_t min_support, double min_confidence,
                       std::optional<double> seconds, bool constants, const std::optional<Path>& out,
                       std::size_t threads) {
  return interruptibly([&] {
    if (out) check_free_for_rules(*out);
    const QueryEngine engine(settings_from(options), nullptr, false);
    const std::vector<logic::Rule> rules =
        engine.mine({length, min_support, min_confidence, seconds, constants}, threads);
    if (out) write_file_atomically(*out, logic::counted_rules_text(rules, engine.graph().names));
    return describe_mined(rules, engine.graph());
  });
}

std::string prove_queries(const QueryEngine& engine, const std::string& queries, std::optional<std::size_t> height,
                          std::size_t beam, std::optional<std::size_t> top) {
  return interruptibly([&] {
    return describe(engine.prove({"the text", queries}, {height, beam, 0, top}), engine, true);
  });
}

std::string list_missing(const QueryEngine& engine, std::size_t count) {
  return interruptibly([&] { return describe(engine.missing(count, {}), engine, true); });
}

std::string rank_split(const QueryEngine& engine, const std::string& split, std::size_t negatives, std::uint64_t seed,
                       std::optional<std::size_t> height, std::size_t beam, std::size_t threads) {
  return interruptibly([&] {
    return describe(engine.rank({split, negatives, seed}, {height, beam, threads}), engine, true);
  });
}

}  // namespace

void bind_graphs(nb::module_& module) {
  const auto optional = [] { return nb::arg().none(); };
  nb::class_<QueryEngine>(module, "QueryEngine")
      .def("prove", prove_queries, nb::arg(), optional(), nb::arg(), optional())
      .def("missing", list_missing)
      .def("rank", rank_split, nb::arg(), nb::arg(), nb::arg(), optional(), nb::arg(), nb::arg());
  module.def("open_graph", [](const std::string& options) { return QueryEngine(settings_from(options), nullptr); });
  module.def("mine", mine_graph, nb::arg(), nb::arg(), nb::arg(), nb::arg(), optional(), nb::arg(), optional(),
             nb::arg());
}

}  // namespace rollick
