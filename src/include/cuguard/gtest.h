/* Include this in any file of a GoogleTest program, and link with -lcuguard. Each finding then
 * carries its test's name and fails that test, and the other tests go on. */
#ifndef CUGUARD_GTEST_H
#define CUGUARD_GTEST_H

#include "listener.h"
#include <gtest/gtest.h>

namespace cuguard {

class gtest_listener : public testing::EmptyTestEventListener {
    void OnTestStart(const testing::TestInfo &test) override {
        begin_test(std::string(test.test_suite_name()) + "." + test.name());
    }

    void OnTestEnd(const testing::TestInfo &test) override {
        const std::string findings = end_test();
        if (!findings.empty())
            ADD_FAILURE_AT(test.file(), test.line()) << findings;
    }
};

/* The child of a threadsafe death test tells no listener. Its filter is the test's name. */
class gtest_death_label : public testing::Environment {
    void SetUp() override {
        if (testing::internal::InDeathTestChild())
            cuguard_set_label(testing::GTEST_FLAG(filter).c_str());
    }
};

inline bool listen_to_gtest() {
    static const bool once =
        (testing::UnitTest::GetInstance()->listeners().Append(new gtest_listener),
         testing::AddGlobalTestEnvironment(new gtest_death_label) != nullptr);
    return once;
}

static const bool listens_to_gtest = listen_to_gtest();

} // namespace cuguard

#endif
