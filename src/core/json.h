#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

namespace rollick {

/// Keeps keys in the order written. This header is slow to compile, so no other header includes it.
using Json = nlohmann::ordered_json;

/// Throws Json::exception for bad JSON, and InputError for nesting deep enough to overflow the stack later.
Json parse_json(std::string_view text);

inline Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }
inline std::optional<double> number_or_nothing(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional<double>(json);
}

/// On one line, or with an `indent`. Bytes that are not UTF-8, which a file name may hold, become U+FFFD.
std::string to_text(const Json& json, int indent = -1);

}  // namespace rollick
