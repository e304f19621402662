/* The sentences for streams, events and graphs. The detail says which it is. */
#include "report/wording/phrases.h"

void cg_word_handle(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_format(text, "%s was given %s ", call, finding->detail);
    if (finding->problem == CG_HANDLE_DESTROYED)
        cg_text_put(text, "that has been destroyed.\n");
    else if (finding->devices.partner)
        cg_text_format(text, "of device %d and %s of device %d.\n", finding->devices.own,
                       finding->devices.partner, finding->devices.other);
    else
        cg_text_format(text, "of device %d while device %d is current.\n", finding->devices.own,
                       finding->devices.other);
}
