#include "cli/report/fields.h"

#include <stdlib.h>
#include <string.h>

const char *cg_field_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *cg_field_text_or_null(const json_t *object, const char *key) {
    return *cg_field_text(object, key) ? cg_field_text(object, key) : NULL;
}

int64_t cg_field_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

uint64_t cg_field_count(const json_t *object, const char *key) {
    return cg_field_number(object, key) > 0 ? (uint64_t)cg_field_number(object, key) : 0;
}

bool cg_field_is(const json_t *object, const char *key, const char *text) {
    return strcmp(cg_field_text(object, key), text) == 0;
}

const json_t *cg_field_frame(const json_t *object, const char *key) {
    return json_array_get(json_object_get(object, key), 0);
}

struct cg_frame cg_field_as_frame(const json_t *frame) {
    return (struct cg_frame){.name = cg_field_text_or_null(frame, "name"),
                             .file = cg_field_text_or_null(frame, "file"),
                             .line = (unsigned)cg_field_count(frame, "line"),
                             .module = cg_field_text_or_null(frame, "module"),
                             .offset = strtoul(cg_field_text(frame, "offset"), NULL, 16),
                             .is_python = cg_field_is(frame, "language", "python")};
}

bool cg_finding_is_damage(const json_t *finding) {
    return json_is_object(json_object_get(finding, "damage"));
}

const json_t *cg_finding_stack(const json_t *finding) {
    if (json_object_get(finding, CG_PLACED))
        return json_object_get(finding, CG_PLACED);
    const json_t *at = json_object_get(finding, "at");
    const json_t *allocated = json_object_get(json_object_get(finding, "buffer"), "allocated");
    if (json_array_size(allocated) && (cg_finding_is_damage(finding) || !json_array_size(at)))
        return allocated;
    return at;
}
