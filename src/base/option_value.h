/* The types of option: how a value of each is read, and how it is described. */
#pragma once

#include "base/text.h"

enum {
    CG_OPTION_PATH_BYTES = 4096
};
typedef char cg_option_path[CG_OPTION_PATH_BYTES];

enum cg_option_type {
    CG_OPTION_FLAG,
    CG_OPTION_NUMBER,
    CG_OPTION_PATH,
    CG_OPTION_TEXT,
    CG_OPTION_CHOICE,
};

struct cg_option {
    const char *key;
    const char *help;
    size_t offset; /* of its field in struct cg_options */
    enum cg_option_type type;
    int least, most;   /* of a number */
    const char *words; /* of a choice, separated by |; or the form of a text */
};

/* Stores the value in the field; or leaves the field alone and says in `error` what is wrong. */
bool cg_option_read(const struct cg_option *option, const char *value, void *field,
                    struct cg_text *error);
/* Appends the form that values take, such as 0..255. */
void cg_option_put_form(struct cg_text *text, const struct cg_option *option);
void cg_option_put_value(struct cg_text *text, const struct cg_option *option, const void *field);

/* How many edits turn one word into the other, whatever their case. For suggesting a spelling. */
size_t cg_spelling_distance(const char *typed, const char *word, size_t word_length);
