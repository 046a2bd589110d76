#include "report/junit.h"

#include "report/wording.h"

namespace ibkit::report {
namespace {

struct TestCase {
    Strings errors, warnings;
    bool ran = true;
    std::string check = {};  // of the first error

    bool is_skipped() const { return !ran && errors.empty() && warnings.empty(); }
};
using Suite = std::map<std::string, TestCase>;

// It stays the same from run to run, so that CI can follow a case.
std::string case_name(const Fault& fault) {
    const HostPort& at = fault.location;
    const bool is_on_map = fault.area == Area::fabric && !fault.location.ends.empty();
    if (!at.host.empty() && !is_on_map) return fault.area == Area::hosts ? at.host : cat(fault.check, " ", at);
    const std::string check = cat(fault.check, fault.fabric > 1 ? cat(" fabric ", fault.fabric) : "");
    if (!fault.location.ends.empty()) return cat(check, " ", fault.location.ends[0]);
    return cat(check, fault.subject.empty() ? "" : " ", fault.subject);
}

Suite suite_of(const Report& report, Area area) {
    Suite suite;
    if (area == Area::hosts) {
        for (const auto& host : report.hosts) suite[host].ran = report.checked_hosts.contains(host);
    }
    for (const Fault& fault : report.findings) {
        if (fault.area != area) continue;
        TestCase& test = suite[case_name(fault)];
        if (test.check.empty()) test.check = fault.check;
        (fault.severity == Severity::error ? test.errors : test.warnings).push_back(escape_markup(fault.message));
    }
    if (suite.empty()) suite[name_of(area)].ran = report.checked.contains(area);
    return suite;
}

std::string case_as_xml(const std::string& suite, const std::string& name, const TestCase& test) {
    std::string inside = test.is_skipped() ? "<skipped/>" : "";
    if (!test.errors.empty()) {
        inside += cat(R"(<failure type=")", escape_markup(test.check), R"(" message=")", test.errors[0], R"(">)",
                      join(test.errors, "\n"), "</failure>");
    }
    if (!test.warnings.empty())
        inside += cat("<system-out>warning: ", join(test.warnings, "\nwarning: "), "</system-out>");
    return cat(R"(    <testcase classname="infiniband.)", suite, R"(" name=")", escape_markup(name),
               inside.empty() ? R"("/>)" : cat(R"(">)", inside, "</testcase>"), "\n");
}

struct Tally {
    size_t tests = 0, failures = 0, skipped = 0;

    void add(const TestCase& test) {
        ++tests;
        failures += test.errors.empty() ? 0 : 1;
        skipped += test.is_skipped() ? 1 : 0;
    }
    std::string text() const {
        return cat(R"(tests=")", tests, R"(" failures=")", failures, R"(" errors="0" skipped=")", skipped, "\"");
    }
};

}  // namespace

std::string render_junit(const Report& report) {
    std::string suites;
    Tally all;
    const auto add_suite = [&](const std::string& name, const Suite& suite) {
        Tally own;
        std::string cases;
        for (const auto& [title, test] : suite) {
            own.add(test);
            all.add(test);
            cases += case_as_xml(name, title, test);
        }
        suites += cat(R"(  <testsuite name=")", name, "\" ", own, ">\n", cases, "  </testsuite>\n");
    };
    for (const Area area : kAreas) add_suite(name_of(area), suite_of(report, area));
    Suite skipped;
    for (const Skipped& one : report.skipped) skipped[one.text].ran = false;
    if (!skipped.empty()) add_suite("skipped", skipped);
    return cat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ibkit.infiniband.", name_of(report.flow),
               "\" ", all, ">\n", suites, "</testsuites>\n");
}

}  // namespace ibkit::report
