#pragma once

#include "system/text.h"

namespace ibkit::report {

// The folder `page` as one file. The build defines it for ib_report.
extern const std::string_view kPageTemplate;

// The page's script draws `report`, which is report.json. Where scripts do not run, the page shows `summary`.
std::string render_page(std::string_view page_template, const std::string& report, const Strings& summary);

}  // namespace ibkit::report
