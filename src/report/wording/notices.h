/* The lines that stand alone, as formats for cg_output_line and cg_output_alert. */
#pragma once

#define CG_REPORT_IS_IN "%s%s: the report is in %s"
#define CG_FOUND_WHILE_WRITING "%s %s, found while another report was being written."
#define CG_REPEATED_AT "the %s at %s:%u happened %lu times."
#define CG_REPEATED_ABOVE "a %s above happened %lu times."
#define CG_FORKS_HAD_FINDINGS "this program's forked processes had %lu finding%s."
#define CG_EXEC_FAILED                                                                             \
    "the exec failed, so the run goes on; its last summary will replace this one."
#define CG_POOL_ADVICE(name, off) name "'s was checked only as slabs; " off " turns it off"
#define CG_NOTHING_CHECKED                                                                         \
    "ERROR: no CUDA call was checked, and require_checked is set. If the program uses CUDA, "      \
    "`cuguard doctor PROGRAM` may say why."
#define CG_NOTHING_INTERCEPTED                                                                     \
    "WARNING: this program loaded the CUDA driver, but no call was intercepted: NOTHING WAS "      \
    "CHECKED. If it uses CUDA, link the executable itself with -lcuguard or run it with `cuguard " \
    "--`, and do not open its libraries with RTLD_DEEPBIND."
#define CG_CANNOT_SIMULATE                                                                         \
    "ERROR: cannot simulate %s: it calls NVIDIA's own CUDA runtime, which needs a real driver. "   \
    "Link the program and its libraries with -cudart shared, and with no RPATH to the toolkit."
