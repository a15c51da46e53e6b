#include "core/json.h"

#include "rollick/error.h"

namespace rollick {

Json parse_json(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 32) throw InputError("JSON is nested more than 32 deep");
    return true;
  });
}

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace rollick
