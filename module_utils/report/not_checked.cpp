#include "report/not_checked.h"

namespace ibkit::report {

Skipped in_users_words(const NotChecked& item) {
    const std::string_view title = check_named(item.check).title;
    switch (item.cause) {
        case SkipCause::skip_checks:
            return {cat(title, " (`infiniband_skip_host_checks` has `", item.check, "`).")};
        case SkipCause::no_cabling_plan:
            return {"The cabling against a plan (`infiniband_expected_topology` is not set)."};
        case SkipCause::no_expected_rate:
            return {"The ports' rates against a wanted one (`infiniband_expected_rate_gbps` is not set).", false};
        case SkipCause::not_asked_for:
        case SkipCause::other:
            break;
    }
    return {cat(title, title.empty() ? "" : ": ", item.reason), item.cause == SkipCause::other};
}

std::string left_out_by_tags(const Strings& stages) {
    return cat("The stage", stages.size() > 1 ? "s " : " ", join(stages), " (left out by `--tags` or `--skip-tags`).");
}

}  // namespace ibkit::report
