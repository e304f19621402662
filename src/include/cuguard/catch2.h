/* Include this in one file of a Catch2 program, and link with -lcuguard. For version 2, that is the
 * file which defines CATCH_CONFIG_MAIN or CATCH_CONFIG_RUNNER. Each finding then carries its test's
 * name and fails that test, and the other tests go on. */
#ifndef CUGUARD_CATCH2_H
#define CUGUARD_CATCH2_H

#include "listener.h"

#ifdef TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED /* version 2, from wherever it is kept */
#define CUGUARD_CATCH_BASE_ TestEventListenerBase
#elif __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_case_info.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#define CUGUARD_CATCH_BASE_ EventListenerBase
#else
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include <catch2/catch.hpp>
#define CUGUARD_CATCH_BASE_ TestEventListenerBase
#endif

/* A test is the outermost section, and can no longer fail once that has ended. */
class cuguard_listener : public Catch::CUGUARD_CATCH_BASE_ {
  public:
    using CUGUARD_CATCH_BASE_::CUGUARD_CATCH_BASE_;

    void sectionStarting(const Catch::SectionInfo &section) override {
        if (depth++ == 0)
            cuguard::begin_test(section.name);
    }

    void sectionEnded(const Catch::SectionStats &) override {
        const std::string findings = --depth == 0 ? cuguard::end_test() : "";
        if (findings.empty())
            return;
#ifdef CATCH_CONFIG_PREFIX_ALL
        CATCH_FAIL_CHECK(findings);
#else
        FAIL_CHECK(findings);
#endif
    }

  private:
    int depth = 0;
};

CATCH_REGISTER_LISTENER(cuguard_listener)

#endif
