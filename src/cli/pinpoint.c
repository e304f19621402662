#include "cli/pinpoint.h"

#include "base/options.h"
#include "cli/environment.h"
#include "cli/supervise.h"
#include "cli/support.h"
#include <stdlib.h>
#include <string.h>

#define NO_SECOND_RUN "no second run: "
#define BY_HAND "To get the line, add %s to " CG_OPTIONS_VARIABLE " for the next run."

static void tell_outcome(const struct cg_channel *channel, bool has_finding, const char *option) {
    if (channel->heard[CG_NEWS_PROSPECT + CG_PROSPECT_MET])
        cg_inform("the second run stopped at the access: its report has the line.");
    else if (channel->heard[CG_NEWS_PROSPECT + CG_PROSPECT_MISSED])
        cg_inform("the second run repeated the damage, but no trap fired, so there is no line.");
    else
        cg_inform("the second run did not repeat the fault%s. The first run's finding stands. To "
                  "keep trying, add %s to " CG_OPTIONS_VARIABLE ".",
                  has_finding ? ", and had another finding" : "", option);
}

int cg_supervise_to_pinpoint(char **command, struct cg_channel *channel,
                             const struct cg_input *input) {
    setenv(CG_PINPOINTING_VARIABLE, "1", true);
    int first_status = cg_supervise(command, channel, true);
    unsetenv(CG_PINPOINTING_VARIABLE);
    if (channel->first_prospect == CG_PROSPECT_NONE)
        cg_inform(NO_SECOND_RUN "this damage cannot be pinpointed. Traps cover the blocks of "
                                "cuguard's own heap, and pinned and managed ones.");
    if (channel->first_prospect != CG_PROSPECT_GOOD)
        return first_status;

    char option[3 * CG_PINPOINT_VALUE_BYTES];
    struct cg_text pair = cg_text_in(option, sizeof option);
    cg_options_put_pair(&pair, "pinpoint_site", channel->first_site);
    if (cg_was_told_to_end()) {
        cg_inform(NO_SECOND_RUN "the first was interrupted. " BY_HAND, option);
        return first_status;
    }
    if (!cg_input_rewind(input)) {
        cg_inform(NO_SECOND_RUN "standard input is a pipe or a socket, which cannot be read again. "
                                "Give it from a file, or from /dev/null if it is unused. " BY_HAND,
                  option);
        return first_status;
    }
    cg_inform("running %s again with %s, to stop at the store.", command[0], option);
    cg_environment_append(CG_OPTIONS_VARIABLE, option);
    unsigned long findings = channel->heard[CG_NEWS_FINDING];
    memset(&channel->heard[CG_NEWS_PROSPECT], 0, CG_PROSPECTS * sizeof *channel->heard);
    int status = cg_supervise(command, channel, false);
    bool has_finding = channel->heard[CG_NEWS_FINDING] > findings;
    if (!has_finding && cg_was_told_to_end()) {
        cg_inform("the second run was interrupted. " BY_HAND, option);
        return status;
    }
    tell_outcome(channel, has_finding, option);
    return has_finding ? status : first_status;
}
