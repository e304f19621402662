/* Whether a run with pinpoint_site would give a finding the line that it lacks. Only for a writer.
 */
#pragma once

#include "base/text.h"
#include "report/finding.h"

enum cg_prospect {
    CG_PROSPECT_NEEDLESS, /* it is no damage by the host, or its store was reported before */
    CG_PROSPECT_NONE,     /* damage to memory that gets no traps, or that has no site to name */
    CG_PROSPECT_GOOD,
    CG_PROSPECT_MISSED, /* pinpoint_site names the block already, and no trap fired */
    CG_PROSPECT_MET     /* it is an access to a block that pinpoint_site names */
};
enum {
    CG_PROSPECTS = CG_PROSPECT_MET + 1
};

/* For the last three, `*site` is the option's value, until the next call; else it is "". */
enum cg_prospect cg_prospect_of(const struct cg_finding *finding, const char **site);

/* Call it for every finding, the suppressed ones too. */
void cg_prospect_note(const struct cg_finding *finding);
