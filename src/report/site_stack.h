/* The stacks and the identity of a finding in this process. */
#pragma once

#include "report/bug.h"
#include "report/finding.h"

struct cg_bug cg_finding_bug(const struct cg_finding *finding);
/* A busy heap site keeps one return address in place of its stack. */
bool cg_site_is_cut(cg_site site);
