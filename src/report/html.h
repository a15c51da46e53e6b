#pragma once

#include <string>
#include <vector>

#include "core/embedded.h"
#include "core/settings.h"
#include "core/text.h"

namespace rollick {

/// The files of src/report/page/, which the build compiles in.
const EmbeddedFiles& embedded_page();

/// The file `name`, in which each {{NAME}} stands for another file, or {{data}} for `json`. The report's own files are
/// there besides `files`.
std::string filled_page(std::string_view name, EmbeddedFiles files, std::string_view json);

struct ReportedRun {
  std::string name;
  std::vector<Setting> options;
  Path metrics;  ///< This and the profile need not exist yet.
  Path profile;
  std::string grid = "null";  ///< From `heat_map_json`.
};

/// What a sweep or `solve` has to say of its runs. The first row has the headings.
struct ReportTable {
  std::string title;
  std::string note;
  TextTable rows;
};

/// One page that needs no other file and no network. A damaged profile or row of metrics is left out, with a notice.
std::string html_report(const std::vector<ReportedRun>& runs, const std::vector<ReportTable>& tables);

}  // namespace rollick
