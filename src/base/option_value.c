#include "base/option_value.h"

#include <stdlib.h>
#include <string.h>

enum {
    COMPARED_LETTERS = 48,
    QUOTED_LETTERS = 60
};

/* Odd positions mean true. */
static const char flag_words[] = "0|1|false|true|no|yes";

static int folded(char letter) {
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

size_t cg_spelling_distance(const char *typed, const char *word, size_t word_length) {
    size_t row[COMPARED_LETTERS + 1];
    size_t columns = cg_min(word_length, COMPARED_LETTERS);
    for (size_t column = 0; column <= columns; column++)
        row[column] = column;
    for (size_t at = 0; typed[at] && at < COMPARED_LETTERS; at++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= columns; column++) {
            size_t replaced = diagonal + (folded(typed[at]) != folded(word[column - 1]));
            diagonal = row[column];
            row[column] = cg_min(replaced, cg_min(row[column], row[column - 1]) + 1);
        }
    }
    return row[columns];
}

/* Of a list separated by |. Past the last word, an empty text. */
static const char *word_at(const char *words, int position) {
    for (; position > 0 && *words; words++)
        position -= *words == '|';
    return words;
}

static size_t distance_to(const char *value, const char *word) {
    return cg_spelling_distance(value, word, strcspn(word, "|"));
}

static bool is_string(const struct cg_option *option) {
    return option->type == CG_OPTION_PATH || option->type == CG_OPTION_TEXT;
}

static bool refuse(const struct cg_option *option, const char *value, struct cg_text *error) {
    cg_text_format(error, "bad value '%.*s' for option '%s': expected ", QUOTED_LETTERS, value,
                   option->key);
    if (option->type == CG_OPTION_PATH)
        cg_text_format(error, "a path of under %d bytes", CG_OPTION_PATH_BYTES);
    else
        cg_option_put_form(error, option);
    return false;
}

static bool read_word(const struct cg_option *option, const char *value, void *field,
                      struct cg_text *error) {
    bool is_flag = option->type == CG_OPTION_FLAG;
    const char *words = is_flag ? flag_words : option->words;
    int nearest = 0;
    for (int i = 1; *word_at(words, i); i++)
        if (distance_to(value, word_at(words, i)) < distance_to(value, word_at(words, nearest)))
            nearest = i;
    const char *word = word_at(words, nearest);
    size_t distance = distance_to(value, word), length = strcspn(word, "|");
    if (distance) {
        refuse(option, value, error);
        if (distance < length) /* a word that shares no letter with the value would be a guess */
            cg_text_format(error, "; did you mean '%.*s'?", (int)length, word);
        return false;
    }
    if (is_flag)
        *(bool *)field = nearest % 2;
    else
        *(int *)field = nearest;
    return true;
}

static bool read_number(const struct cg_option *option, const char *value, int *field,
                        struct cg_text *error) {
    char *end;
    long number = strtol(value, &end, 10); /* saturates, and so never wraps into the range */
    if (*end || end == value)
        return refuse(option, value, error);
    if (number < option->least || number > option->most) {
        refuse(option, value, error);
        cg_text_format(error, "; the nearest is %d",
                       number < option->least ? option->least : option->most);
        return false;
    }
    *field = (int)number;
    return true;
}

bool cg_option_read(const struct cg_option *option, const char *value, void *field,
                    struct cg_text *error) {
    if (option->type == CG_OPTION_NUMBER)
        return read_number(option, value, field, error);
    if (!is_string(option))
        return read_word(option, value, field, error);
    size_t length = strlen(value);
    if (length >= CG_OPTION_PATH_BYTES)
        return refuse(option, value, error);
    memcpy(field, value, length + 1);
    return true;
}

void cg_option_put_form(struct cg_text *text, const struct cg_option *option) {
    if (option->type == CG_OPTION_NUMBER)
        cg_text_format(text, "%d..%d", option->least, option->most);
    else if (option->words)
        cg_text_put(text, option->words);
    else
        cg_text_put(text, option->type == CG_OPTION_FLAG ? "0|1" : "PATH");
}

void cg_option_put_value(struct cg_text *text, const struct cg_option *option, const void *field) {
    if (option->type == CG_OPTION_CHOICE) {
        const char *word = word_at(option->words, *(const int *)field);
        cg_text_append(text, word, strcspn(word, "|"));
    } else if (is_string(option)) {
        cg_text_put(text, *(const char *)field ? field : "none");
    } else {
        cg_text_format(text, "%d",
                       option->type == CG_OPTION_FLAG ? *(const bool *)field : *(const int *)field);
    }
}
