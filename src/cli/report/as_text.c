#include "cli/report/formats.h"

void cg_write_text(FILE *file, const struct cg_merge *merge) {
    for (const struct cg_entry *entry = merge->entries; entry < cg_merge_end(merge); entry++) {
        if (entry->group == CG_BUGS)
            fprintf(file, "%zu. ", entry->number);
        fprintf(file, "%s\n", cg_say_entry(entry));
    }
    for (size_t i = 0; i < json_array_size(merge->remarks); i++)
        fprintf(file, "%s\n", json_string_value(json_array_get(merge->remarks, i)));
    fprintf(file, "cuguard: %s\n", cg_say_verdict(merge));
}
