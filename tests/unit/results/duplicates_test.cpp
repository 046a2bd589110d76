#include "results/duplicates.h"

#include "support/support.h"

namespace ibkit::test {
namespace {

TEST(Duplicates, AnAddressIsAFaultWhateverItsPrefixButSharedVfGuidsAreNot) {
    const Duplicates found = find_duplicates({{"a", {"10.0.0.1/24"}, {}, {}},
                                              {"b", {"10.0.0.1/16"}, {}, {"x", "y"}},
                                              {"c", {"10.0.0.2/24"}, {}, {"x", "y"}}});
    EXPECT_EQ(found.faults.size(), 2);
    EXPECT_FALSE(found.faults.contains("c"));
    ASSERT_EQ(found.findings.size(), 2);
    EXPECT_EQ(found.findings[1].severity, Severity::warning);
}

}  // namespace
}  // namespace ibkit::test
