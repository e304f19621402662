/* What a test framework's listener does round each test. C++11. */
#ifndef CUGUARD_LISTENER_H
#define CUGUARD_LISTENER_H

#include <cuguard.h>
#include <set>
#include <string.h>
#include <string>

namespace cuguard {

inline size_t &findings_seen() {
    static size_t count;
    return count;
}

/* Damage from before the test is not laid at its door. It still sets the exit status. */
inline void begin_test(const std::string &name) {
    cuguard_keep_going();
    cuguard_check_all();
    findings_seen() = cuguard_finding_count();
    cuguard_set_label(name.c_str());
}

/* Verifies the guards, and returns the test's distinct findings in words; "" if it had none. */
inline std::string end_test() {
    cuguard_check_all();
    cuguard_set_label(nullptr);
    std::set<std::string> said;
    std::string all;
    for (size_t &index = findings_seen(); index < cuguard_finding_count(); index++) {
        std::string words = "cuguard: a finding; see its report.\n";
        cuguard_finding finding;
        if (cuguard_get_finding(index, &finding) == 0) {
            words = std::string("cuguard: ") + finding.kind;
            const bool is_here = finding.file && strstr(finding.file, "cuguard/listener.h");
            if (finding.file && !is_here)
                words += std::string(" at ") + finding.file + ":" + std::to_string(finding.line);
            words += std::string("\n") + (finding.message ? finding.message : "");
        }
        if (said.insert(words).second)
            all += words;
    }
    return all;
}

} // namespace cuguard

#endif
