#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

#include "rollick/error.h"

namespace rollick {

/// Keeps keys in the order written. This header is slow to compile, so no other header includes it.
using Json = nlohmann::ordered_json;

/// Throws Json::exception for bad JSON, and InputError for nesting deep enough to overflow the stack later.
inline Json parse_json(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 32) throw InputError("JSON is nested more than 32 deep");
    return true;
  });
}

inline Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

/// Bytes that are not UTF-8, which a file name may hold, become U+FFFD.
inline std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace rollick
