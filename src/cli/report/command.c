#include "cli/commands.h"

#include "base/options.h"
#include "cli/report/formats.h"
#include "cli/report/gate.h"
#include "cli/report/paths.h"
#include "cli/report/reader.h"
#include "cli/support.h"
#include "cuguard.h"
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    STATUS_INCOMPLETE = 3,
    END_BYTES = 512
};

#define FORMAT_NAMES "text sarif junit html"

static const char usage[] =
    "Usage: cuguard report [OPTION]... LOG...\n"
    "Merges the logs that log_json wrote into one report. A LOG of - is standard input.\n\n"
    "  --format FORMAT  one of: " FORMAT_NAMES " (default: text)\n"
    "  --output FILE    write there instead of standard output\n"
    "  --baseline LOG   fail only on bugs that LOG does not hold; may be given for several\n"
    "  --suppressions FILE  leave out what its entries match, and name the unused ones\n"
    "  --all-frames     show every logged frame in the text\n"
    "  --root DIR       show paths relative to DIR (default: the enclosing git work tree)\n\n"
    "Exit status: 86 for a new finding, else 3 if the logs are incomplete, else 0; 2 for bad "
    "input.\n";

/* The glob matches the first or last bytes of a report. The default is first. */
static const struct format {
    const char *name, *glob;
    cg_report_writer *write;
} formats[] = {
    {"text", "*\ncuguard: @(* in [0-9]* process|INCOMPLETE: )*", cg_write_text},
    {"sarif", "{*sarif*\"name\": \"cuguard\"*", cg_write_sarif},
    {"junit", "<?xml *<testsuite name=\"cuguard\"*", cg_write_junit},
    {"html", "<!DOCTYPE html>*<title>cuguard report</title>*", cg_write_html},
};

struct request {
    const struct format *format;
    const char *output, *root, *suppressions;
    char **logs, **baselines;
};

static const struct format *format_named(const char *name) {
    for (size_t i = 0; i < CG_COUNT(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    cg_fail(CG_STATUS_USAGE, "unknown format '%s'. Use one of: " FORMAT_NAMES ".", name);
}

static struct request parse(int count, char **words) {
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"root", required_argument, NULL, 'r'},
                                            {"baseline", required_argument, NULL, 'b'},
                                            {"suppressions", required_argument, NULL, 's'},
                                            {"all-frames", no_argument, NULL, 'a'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct request request = {.format = formats};
    char **baseline = request.baselines = cg_zeroed((size_t)count * sizeof *baseline);
    for (int option; (option = getopt_long(count, words, "o:h", options, NULL)) != -1;) {
        if (option == 'f')
            request.format = format_named(optarg);
        else if (option == 'o')
            request.output = optarg;
        else if (option == 'r')
            request.root = optarg;
        else if (option == 'b')
            *baseline++ = optarg;
        else if (option == 's' && !request.suppressions)
            request.suppressions = optarg;
        else if (option == 's')
            cg_fail(CG_STATUS_USAGE, "--suppressions takes one file. Join them with cat.");
        else if (option == 'a')
            cg_options.all_frames = true;
        else if (option == 'h')
            exit(fputs(usage, stdout) < 0);
        else
            cg_fail(CG_STATUS_USAGE, "see `cuguard report --help`.");
    }
    request.logs = words + optind;
    if (!*request.logs)
        cg_fail(CG_STATUS_USAGE, "report needs a log. See `cuguard report --help`.");
    if (request.output && strcmp(request.output, "-") == 0)
        request.output = NULL;
    return request;
}

/* Adds a regular file to a set. False if it was there already, under any name. */
static bool is_new_file(json_t *seen, const char *path) {
    struct stat status;
    if (stat(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return true;
    const char *key = cg_scratch("%lu %lu", status.st_dev, status.st_ino);
    bool is_new = !json_object_get(seen, key);
    json_object_set_new(seen, key, json_true());
    return is_new;
}

static void read_logs(const struct request *request, char **logs, struct cg_merge *merge) {
    json_t *seen = json_object();
    for (char **log = logs; *log; log++)
        if (is_new_file(seen, *log))
            cg_log_read(merge, *log);
    if (request->output && !is_new_file(seen, request->output))
        cg_fail(CG_STATUS_USAGE, "--output would overwrite the log %s.", request->output);
    json_decref(seen);
    cg_merge_finish(merge);
}

/* The baseline is suppressed alike, or what an entry hides would pass for fixed. */
static void read_all(const struct request *request, struct cg_merge *merge) {
    if (request->suppressions)
        merge->suppressions = cg_gate_read_suppressions(request->suppressions);
    read_logs(request, request->logs, merge);
    cg_gate_name_unused(merge);
    if (!*request->baselines)
        return;
    struct cg_merge baseline = {.suppressions = merge->suppressions};
    read_logs(request, request->baselines, &baseline);
    cg_gate_compare(merge, &baseline);
    cg_merge_free(&baseline);
}

static bool is_report(FILE *file) {
    char head[END_BYTES + 1] = "", tail[END_BYTES + 2] = "\n";
    if (!fread(head, 1, END_BYTES, file) || cg_starts_with(head, "==") ||
        cg_starts_with(head, "{\"type\""))
        return false;
    if (fseek(file, -END_BYTES, SEEK_END) != 0 && fseek(file, 0, SEEK_SET) != 0)
        return false;
    tail[1 + fread(tail + 1, 1, END_BYTES, file)] = '\0';
    for (const struct format *format = formats; format < formats + CG_COUNT(formats); format++)
        if (fnmatch(format->glob, format->glob[0] == '*' ? tail : head, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

/* An empty file that is named like the logs is one: that of a process which left no record. */
static bool may_replace(const char *path, const char *log) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    const char *extension = strrchr(cg_base_name(log), '.');
    if (!status.st_size)
        return !cg_ends_with(path, extension ? extension : ".jsonl");
    FILE *file = fopen(path, "re");
    bool is_earlier_report = file && is_report(file);
    if (file)
        fclose(file);
    return is_earlier_report;
}

static void write_report(const struct request *request, const struct cg_merge *merge) {
    const char *name = request->output ? request->output : "standard output";
    if (request->output && !may_replace(request->output, request->logs[0]))
        cg_fail(CG_STATUS_USAGE, "--output would overwrite %s, which is not a report.", name);
    FILE *file = request->output ? fopen(request->output, "we") : stdout;
    if (file)
        request->format->write(file, merge);
    if (!file || fflush(file) != 0 || ferror(file) || (request->output && fclose(file) != 0))
        cg_fail(CG_STATUS_USAGE, "cannot write %s: %s", name, strerror(errno));
}

int cg_report_command(int count, char **words) {
    static char name[] = "cuguard report"; /* for getopt's complaints */
    words[0] = name;
    /* Running out of memory must not pass for a cut-off record. */
    json_set_alloc_funcs(cg_zeroed, free);
    struct request request = parse(count, words);
    struct cg_merge merge = {0};
    cg_root_choose(request.root);
    read_all(&request, &merge);
    write_report(&request, &merge);
    int status = cg_merge_is_complete(&merge) ? 0 : STATUS_INCOMPLETE;
    if (cg_merge_has_findings(&merge))
        status = CUGUARD_EXIT_FINDING;
    cg_merge_free(&merge);
    free(request.baselines);
    return status;
}
