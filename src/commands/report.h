#pragma once

#include <vector>

#include "core/os/files.h"
#include "report/html.h"

namespace rollick {

/// Writes the HTML report of these run folders, which may be in use, and returns its path. With no `out`, that is
/// report.html, in the folder if there is only one. Throws InputError.
Path write_report(const std::vector<Path>& runs, const Path& out, const std::vector<ReportTable>& tables = {});

/// A page may replace an earlier page, but no other file: that could be part of a run. Throws InputError.
void check_page_path(const Path& path);

}  // namespace rollick
