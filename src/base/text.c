#include "base/text.h"

#include <string.h>

struct field {
    size_t width;
    size_t precision;
    char padding;
    bool left_aligned;
    bool is_long;
};

struct cg_text cg_text_in(char *buffer, size_t capacity) {
    buffer[0] = '\0';
    return (struct cg_text){.bytes = buffer, .capacity = capacity};
}

void cg_text_append(struct cg_text *text, const char *bytes, size_t count) {
    size_t fitting = cg_min(count, text->capacity - 1 - text->length);
    text->truncated |= fitting < count;
    memcpy(text->bytes + text->length, bytes, fitting);
    text->length += fitting;
    text->bytes[text->length] = '\0';
}

void cg_text_put(struct cg_text *text, const char *string) {
    cg_text_append(text, string, strlen(string));
}

void cg_text_repeat(struct cg_text *text, char character, size_t count) {
    while (count--)
        cg_text_append(text, &character, 1);
}

static void put_field(struct cg_text *text, const struct field *field, const char *bytes,
                      size_t count) {
    size_t spare = field->width > count ? field->width - count : 0;
    cg_text_repeat(text, field->padding, field->left_aligned ? 0 : spare);
    cg_text_append(text, bytes, count);
    cg_text_repeat(text, ' ', field->left_aligned ? spare : 0);
}

static void put_number(struct cg_text *text, const struct field *field, uint64_t magnitude,
                       unsigned radix, bool negative) {
    char digits[24];
    size_t at = sizeof digits;
    do {
        digits[--at] = "0123456789abcdef"[magnitude % radix];
        magnitude /= radix;
    } while (magnitude);
    if (negative)
        digits[--at] = '-';
    put_field(text, field, digits + at, sizeof digits - at);
}

static const char *read_field(const char *format, struct field *field, va_list *arguments) {
    *field = (struct field){.padding = ' ', .precision = SIZE_MAX};
    field->left_aligned = *format == '-';
    format += field->left_aligned;
    if (*format == '0')
        field->padding = '0';
    for (; *format >= '0' && *format <= '9'; format++)
        field->width = field->width * 10 + (size_t)(*format - '0');
    if (format[0] == '.' && format[1] == '*') {
        field->precision = (size_t)va_arg(*arguments, int);
        format += 2;
    }
    for (; *format == 'l' || *format == 'z'; format++)
        field->is_long = true;
    return format;
}

static void put_argument(struct cg_text *text, char conversion, const struct field *field,
                         va_list *arguments) {
    if (conversion == 's') {
        const char *string = va_arg(*arguments, const char *);
        string = string ? string : "?";
        put_field(text, field, string,
                  field->precision == SIZE_MAX ? strlen(string)
                                               : strnlen(string, field->precision));
    } else if (conversion == 'd') {
        long value = field->is_long ? va_arg(*arguments, long) : (long)va_arg(*arguments, int);
        put_number(text, field, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0);
    } else if (conversion == 'u' || conversion == 'x') {
        uint64_t value =
            field->is_long ? va_arg(*arguments, uint64_t) : (uint64_t)va_arg(*arguments, unsigned);
        put_number(text, field, value, conversion == 'x' ? 16 : 10, false);
    } else {
        char character = conversion == 'c' ? (char)va_arg(*arguments, int) : conversion;
        put_field(text, field, &character, 1);
    }
}

void cg_text_vformat(struct cg_text *text, const char *format, va_list arguments) {
    va_list rest;
    va_copy(rest, arguments);
    while (*format) {
        size_t plain = strcspn(format, "%");
        cg_text_append(text, format, plain);
        format += plain;
        if (!*format)
            break;
        struct field field;
        format = read_field(format + 1, &field, &rest);
        if (*format)
            put_argument(text, *format++, &field, &rest);
    }
    va_end(rest);
}

void cg_text_format(struct cg_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cg_text_vformat(text, format, arguments);
    va_end(arguments);
}

bool cg_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool cg_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

const char *cg_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

size_t cg_utf8_decode(const char *string, uint32_t *decoded) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    *decoded = bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return bytes[0] < 0x80;
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    *decoded = code;
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}
