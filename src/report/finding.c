#include "report/finding.h"

#include "base/options.h"

const struct cg_related *cg_finding_related(const struct cg_finding *finding, enum cg_role role) {
    for (size_t i = 0; i < finding->related_count; i++)
        if (finding->related[i].role == role)
            return &finding->related[i];
    return NULL;
}

size_t cg_finding_count_related(const struct cg_finding *finding, enum cg_role role) {
    size_t count = 0;
    for (size_t i = 0; i < finding->related_count; i++)
        count += finding->related[i].role == role;
    return count;
}

const struct cg_related *cg_finding_culprit(const struct cg_finding *finding) {
    for (size_t i = 0; finding->origin == CG_ORIGIN_DEVICE && i < finding->related_count; i++) {
        const struct cg_related *launch = &finding->related[i];
        if (launch->role == CG_ROLE_SUSPECT && launch->site == finding->at &&
            launch->entry == finding->entry)
            return launch;
    }
    return NULL;
}

bool cg_is_note(const struct cg_finding *finding) {
    return finding->strength < (cg_options.strict ? CG_SUSPECTED : CG_PROVEN);
}

const char *cg_strength_name(enum cg_strength strength) {
    static const char *const names[] = {"none", "suspected", "proven"};
    return names[strength];
}

const char *cg_kind_name(enum cg_problem problem) {
#define X(name, kind, family) kind,
    static const char *const names[] = {CG_PROBLEMS(X)};
#undef X
    return names[problem];
}

const char *cg_origin_name(enum cg_origin origin) {
    static const char *const names[] = {"unknown", "host", "device", "environment"};
    return names[origin];
}

const char *cg_space_name(enum cg_space space) {
    static const char *const names[CG_SPACE_COUNT] = {"unknown", "heap",    "stack",  "global",
                                                      "pinned",  "managed", "device", "mapping"};
    return names[space];
}

const char *cg_role_key(enum cg_role role) {
#define X(name, key, heading) key,
    static const char *const keys[] = {CG_ROLES(X)};
#undef X
    return keys[role];
}

const char *cg_role_heading(enum cg_role role) {
#define X(name, key, heading) heading,
    static const char *const headings[] = {CG_ROLES(X)};
#undef X
    return headings[role];
}
