#pragma once

#include <string>
#include <vector>

#include "core/embedded.h"
#include "core/settings.h"
#include "core/text.h"

namespace rollick {

/// The files of src/report/page/, which the build compiles in.
const EmbeddedFiles& embedded_page();

struct ReportedRun {
  std::string name;
  std::vector<Setting> options;
  Path metrics;  ///< This and the profile need not exist yet.
  Path profile;
  std::string grid = "null";  ///< From `heat_map_json`.
};

/// One page that needs no other file and no network. A damaged profile or row of metrics is left out, with a notice.
/// `ranking` is a sweep's, or empty.
std::string html_report(const std::vector<ReportedRun>& runs, const TextTable& ranking);

}  // namespace rollick
