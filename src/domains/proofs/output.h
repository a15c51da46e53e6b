#pragma once

// What mine, prove and rank print: text for people, or one JSON object.

#include <string>

#include "domains/proofs/query_engine.h"

namespace rollick {

std::string describe_mined(const std::vector<logic::Rule>& rules, const logic::Graph& graph);  ///< As JSON.
std::string describe(const ProvedQueries& proved, const QueryEngine& engine, bool json);
std::string as_tsv(const ProvedQueries& missing, const QueryEngine& engine);
std::string describe(const RankReport& report, const QueryEngine& engine, bool json);
std::string describe(const Rollouts& rollouts, std::size_t facts, bool json);

}  // namespace rollick
