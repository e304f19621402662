#include "report/finding.h"

#include "base/options.h"
#include "base/text.h"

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

#define X(name, kind, family) kind,
const char *const cg_kind_names[CG_PROBLEM_COUNT] = {CG_PROBLEMS(X)};
#undef X
#define X(name, key, heading) {key, heading},
const struct cg_role_words cg_roles[CG_ROLE_COUNT] = {CG_ROLES(X)};
#undef X
const char *const cg_strength_names[] = {"none", "suspected", "proven"};
const char *const cg_origin_names[] = {"unknown", "host", "device", "environment"};
const char *const cg_space_names[CG_SPACE_COUNT] = {
    "unknown", "heap", "stack", "global", "pinned", "managed", "device", "mapping", "handle"};

bool cg_finding_is_of_message(const struct cg_finding *finding) {
    const char *entry = finding->entry;
    return entry && (cg_starts_with(entry, "MPI_") || cg_starts_with(entry, "nccl"));
}
