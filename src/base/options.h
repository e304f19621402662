/* The options, each declared once for the library and the command. Nothing here calls malloc. */
#pragma once

#include "base/option_value.h"

enum {
    CG_STATUS_USAGE = 2 /* for bad options */
};

#define CG_OPTIONS_VARIABLE "CUGUARD_OPTIONS"
/* Set by the command: the process id of the program that it started. */
#define CG_LAUNCHED_VARIABLE "CUGUARD_LAUNCHED"
/* Set by --pinpoint: the run may be slow for the sake of a line. */
#define CG_PINPOINTING_VARIABLE "CUGUARD_PINPOINTING"

#define CG_PINPOINT_FORM "MODULE+0xOFFSET[/BYTES][/before]"

/* X(type, name, default, help). The types, and the field that each gives:
 *   FLAG                              bool
 *   NUMBER(least, most)               int
 *   PATH                              char[], "" when unset
 *   TEXT("its form")                  the same; whoever uses it checks the form
 *   CHOICE("a|b", CG_X_A, CG_X_B)     int, one of the constants, which the row also declares */
/* clang-format off */
#define CG_OPTIONS(X) \
    X(PATH,           log_json,      "",    "write findings, notes and the summary there as JSON Lines; %p, %h and %q{VAR} stand for the process, the host and a variable") \
    X(PATH,           log_file,      "",    "write the text there, in place of standard error; takes the same patterns") \
    X(PATH,           suppressions,  "",    "a file of findings to ignore") \
    X(TEXT("TEXT"),   label,         "",    "put this on each finding, such as the name of the test") \
    X(FLAG,           exact,         false, "trade speed for precision") \
    X(TEXT(CG_PINPOINT_FORM), pinpoint_site, "", "give every trap to the blocks of this allocation site, as a finding names it") \
    X(FLAG,           strict,        false, "make a finding of each suspicion, which is otherwise a note") \
    X(CHOICE("all|pages|off", CG_TRAPS_ALL, CG_TRAPS_PAGES, CG_TRAPS_OFF), traps, CG_TRAPS_ALL, "stop at a stray load or store by protected pages and watchpoints, by pages alone, or not at all") \
    X(FLAG,           halt_on_error, true,  "end the run at the first finding") \
    X(NUMBER(0, 255), exitcode,      86,    "the exit status of a run with a finding") \
    X(FLAG,           abort_on_error, false, "end with SIGABRT in place of that status, for a core dump or a debugger") \
    X(FLAG,           require_checked, false, "fail a run if no CUDA call worked, or a process escaped checking") \
    X(CHOICE("off|repeated|full", CG_LEAKS_OFF, CG_LEAKS_REPEATED, CG_LEAKS_FULL), leaks, CG_LEAKS_REPEATED, "report no leak, repeated loss, or also every unreleased CUDA block") \
    X(CHOICE("none|nan", CG_FILL_NONE, CG_FILL_NAN), fill, CG_FILL_NONE, "fill fresh and freed buffers with NaN, to expose reads of them") \
    X(NUMBER(0, 86400), census_seconds, 1,  "the shortest time between the log's records of memory by site; 0 for none") \
    X(NUMBER(0, 604800), hang_seconds, 300, "write a note when a CUDA call has been blocked this long; 0 for never") \
    X(NUMBER(0, 64),  quarantine_mb, 16,    "MiB of freed memory held back to catch later use") \
    X(CHOICE("auto|always|never", CG_COLOR_AUTO, CG_COLOR_ALWAYS, CG_COLOR_NEVER), color, CG_COLOR_AUTO, "colour the reports") \
    X(FLAG,           all_frames,    false, "show longer stacks, with the system's frames") \
    X(FLAG,           show_data,     false, "let reports hold the program's arguments, and 32 stray bytes in place of 8") \
    X(FLAG,           sanitizer_lines, false, "head each finding with a line in compute-sanitizer's style, which CTest counts") \
    X(FLAG,           summary,       true,  "say in one line at exit what was checked") \
    X(FLAG,           help,          false, "list the options")
/* clang-format on */

#define CG_CONSTANTS_FLAG
#define CG_CONSTANTS_NUMBER(least, most)
#define CG_CONSTANTS_PATH
#define CG_CONSTANTS_TEXT(form)
#define CG_CONSTANTS_CHOICE(words, ...)                                                            \
    enum {                                                                                         \
        __VA_ARGS__                                                                                \
    };
#define CG_OPTION_CONSTANTS(type, name, initial, help) CG_CONSTANTS_##type
CG_OPTIONS(CG_OPTION_CONSTANTS)

#define CG_FIELD_FLAG bool
#define CG_FIELD_NUMBER(least, most) int
#define CG_FIELD_PATH cg_option_path
#define CG_FIELD_TEXT(form) cg_option_path
#define CG_FIELD_CHOICE(...) int
#define CG_OPTION_FIELD(type, name, initial, help) CG_FIELD_##type name;
struct cg_options {
    CG_OPTIONS(CG_OPTION_FIELD)
};

/* The options in force. Holds the defaults until start-up has parsed the environment. */
extern CG_HIDDEN struct cg_options cg_options;

/* Reads key=value pairs separated by colons, commas or white space; a later one wins. A value may
 * be quoted with ' or ", and a doubled quote inside stands for one. NULL is an empty text.
 * On failure the pairs before the bad one are set, and `error` gets one line with no newline. */
bool cg_options_parse(struct cg_options *options, const char *text, struct cg_text *error);

/* Appends key=value, quoted where the parser needs it. */
void cg_options_put_pair(struct cg_text *text, const char *key, const char *value);

/* Two lines for each option: as key=value, or as the command's flags. */
void cg_options_help(struct cg_text *text, bool as_flags);

/* The named option, where dashes count as underscores; else NULL, and `error` names the nearest. */
const struct cg_option *cg_option_named(const char *key, struct cg_text *error);
