/* The stacks and the identity of a finding in this process. */
#pragma once

#include "report/bug.h"
#include "report/finding.h"

/* The frames of Python's packages that lie inside the first of that site's stack. */
struct cg_stack cg_stack_within(cg_site site, const struct cg_stack *stack);

struct cg_bug cg_finding_bug(const struct cg_finding *finding);
/* A busy heap site keeps one return address in place of its stack. */
bool cg_site_is_cut(cg_site site);
