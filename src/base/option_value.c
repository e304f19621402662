#include "base/option_value.h"

#include <limits.h>
#include <string.h>

enum {
    COMPARED_LETTERS = 48,
    QUOTED_LETTERS = 60,
    BITS_PER_SUFFIX = 10
};

/* Odd positions mean true. */
static const char flag_words[] = "0|1|false|true|no|yes";
static const char size_suffixes[] = "KMG";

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

struct word {
    const char *letters;
    int length;
    int position;
};

static bool next_word(const char **words, struct word *word) {
    if (!**words)
        return false;
    size_t length = strcspn(*words, "|");
    *word = (struct word){*words, (int)length, word->letters ? word->position + 1 : 0};
    *words += length + ((*words)[length] == '|');
    return true;
}

/* Returns whether the nearest word is the very one. */
static bool nearest_word(const char *words, const char *value, struct word *nearest) {
    size_t least = SIZE_MAX;
    for (struct word word = {0}; next_word(&words, &word);) {
        size_t distance = cg_spelling_distance(value, word.letters, (size_t)word.length);
        if (distance < least) {
            least = distance;
            *nearest = word;
        }
    }
    return least == 0;
}

/* Saturates, so that a huge number is out of range and never wraps into it. */
static const char *read_digits(const char *text, uint64_t *number) {
    for (*number = 0; *text >= '0' && *text <= '9'; text++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, (uint64_t)(*text - '0'), number))
            *number = UINT64_MAX;
    return text;
}

static bool refuse(const struct cg_option *option, const char *value, struct cg_text *error) {
    cg_text_format(error, "bad value '%.*s' for option '%s': expected ", QUOTED_LETTERS, value,
                   option->key);
    if (option->type == CG_OPTION_SIZE)
        cg_text_put(error, "a number of bytes, with K, M or G if wanted");
    else if (option->type == CG_OPTION_PATH)
        cg_text_format(error, "a path of under %d bytes", CG_OPTION_PATH_BYTES);
    else
        cg_option_put_form(error, option);
    return false;
}

static bool read_word(const struct cg_option *option, const char *value, void *field,
                      struct cg_text *error) {
    bool is_flag = option->type == CG_OPTION_FLAG;
    struct word word = {0};
    if (!nearest_word(is_flag ? flag_words : option->words, value, &word)) {
        refuse(option, value, error);
        /* A word that shares no letter with the value would be a guess, and for a flag a bad one.
         */
        size_t length = (size_t)word.length;
        if (cg_spelling_distance(value, word.letters, length) < length)
            cg_text_format(error, "; did you mean '%.*s'?", word.length, word.letters);
        return false;
    }
    if (is_flag)
        *(bool *)field = word.position % 2;
    else
        *(int *)field = word.position;
    return true;
}

static bool read_number(const struct cg_option *option, const char *value, int *field,
                        struct cg_text *error) {
    bool is_negative = *value == '-';
    const char *digits = value + is_negative;
    uint64_t magnitude;
    if (*read_digits(digits, &magnitude) || !*digits)
        return refuse(option, value, error);
    long number = (long)cg_min(magnitude, LONG_MAX) * (is_negative ? -1 : 1);
    if (number < option->least || number > option->most) {
        refuse(option, value, error);
        cg_text_format(error, "; the nearest is %d",
                       number < option->least ? option->least : option->most);
        return false;
    }
    *field = (int)number;
    return true;
}

static bool read_size(const struct cg_option *option, const char *value, size_t *field,
                      struct cg_text *error) {
    uint64_t count;
    const char *rest = read_digits(value, &count);
    if (rest == value)
        return refuse(option, value, error);
    const char *suffix = *rest ? strchr(size_suffixes, folded(*rest)) : NULL;
    unsigned shift = suffix ? (unsigned)(suffix - size_suffixes + 1) * BITS_PER_SUFFIX : 0;
    if (rest[suffix != NULL] || count > (uint64_t)PTRDIFF_MAX >> shift)
        return refuse(option, value, error);
    *field = count << shift;
    return true;
}

bool cg_option_read(const struct cg_option *option, const char *value, void *field,
                    struct cg_text *error) {
    if (option->type == CG_OPTION_NUMBER)
        return read_number(option, value, field, error);
    if (option->type == CG_OPTION_SIZE)
        return read_size(option, value, field, error);
    if (option->type != CG_OPTION_PATH)
        return read_word(option, value, field, error);
    size_t length = strlen(value);
    if (length >= CG_OPTION_PATH_BYTES)
        return refuse(option, value, error);
    memcpy(field, value, length + 1);
    return true;
}

void cg_option_put_form(struct cg_text *text, const struct cg_option *option) {
    static const char *const forms[] = {
        [CG_OPTION_FLAG] = "0|1", [CG_OPTION_SIZE] = "SIZE", [CG_OPTION_PATH] = "PATH"};
    if (option->type == CG_OPTION_NUMBER)
        cg_text_format(text, "%d..%d", option->least, option->most);
    else
        cg_text_put(text, option->type == CG_OPTION_CHOICE ? option->words : forms[option->type]);
}

static void put_size(struct cg_text *text, size_t bytes) {
    size_t steps = 0;
    for (; bytes && bytes % CG_KIB == 0 && size_suffixes[steps]; steps++)
        bytes /= CG_KIB;
    cg_text_format(text, "%zu", bytes);
    if (steps)
        cg_text_append(text, &size_suffixes[steps - 1], 1);
}

static void put_choice(struct cg_text *text, const char *words, int position) {
    for (struct word word = {0}; next_word(&words, &word);)
        if (word.position == position)
            cg_text_append(text, word.letters, (size_t)word.length);
}

void cg_option_put_value(struct cg_text *text, const struct cg_option *option, const void *field) {
    switch (option->type) {
    case CG_OPTION_FLAG:
        cg_text_put(text, *(const bool *)field ? "1" : "0");
        break;
    case CG_OPTION_NUMBER:
        cg_text_format(text, "%d", *(const int *)field);
        break;
    case CG_OPTION_SIZE:
        put_size(text, *(const size_t *)field);
        break;
    case CG_OPTION_PATH:
        cg_text_put(text, *(const char *)field ? field : "none");
        break;
    case CG_OPTION_CHOICE:
        put_choice(text, option->words, *(const int *)field);
        break;
    }
}
