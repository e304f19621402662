#include "report/output/record.h"

#include "os/os.h"
#include "report/identity.h"
#include "report/output/json.h"
#include <unistd.h>

void cg_record_begin(struct cg_text *text, const char *type) {
    cg_json_open(text, NULL, '{');
    cg_json_string(text, "type", type);
    cg_json_number(text, "version", CG_LOG_FORMAT_VERSION);
    cg_json_string(text, "host", cg_identity_host());
    cg_json_signed(text, "pid", getpid());
    if (cg_identity_rank() != CG_NO_RANK)
        cg_json_signed(text, "rank", cg_identity_rank());
    cg_json_number(text, "time_ms", cg_wall_clock_ms());
}

void cg_record_end(struct cg_text *text) {
    cg_text_put(text, "}\n");
}
