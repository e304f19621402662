#include "cli/debuginfo/answers.h"

#include "cli/debuginfo/names.h"
#include "cli/debuginfo/places.h"
#include "cli/debuginfo/scopes.h"
#include "symbols/symbols.h"
#include <assert.h>
#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_INLINING = 512
};

static_assert(CG_MAX_INLINED_FRAMES * (CG_NAME_BYTES + PATH_MAX + 2 * sizeof(uint64_t)) <
                  CG_MESSAGE_BYTES,
              "the longest answer must fit in a message");

struct lookup {
    const struct cg_object *object;
    Dwarf_Addr address;
    bool has_unit;
    Dwarf_Die unit;
    /* The physical function, then each call inlined into the one before. */
    Dwarf_Die functions[MAX_INLINING];
    size_t depth;
};

static void find_functions(struct lookup *lookup) {
    const struct cg_units *units = &lookup->object->units;
    Dwarf_Die *functions = lookup->functions;
    lookup->has_unit = cg_ranges_find(&units->ranges, lookup->address, &lookup->unit);
    if (!lookup->has_unit ||
        !cg_scope_function_at(units, &lookup->unit, lookup->address, functions))
        return;
    size_t depth = 1;
    while (depth < MAX_INLINING &&
           cg_scope_inlined_at(units, &functions[depth - 1], lookup->address, &functions[depth]))
        depth++;
    lookup->depth = depth;
}

static void put_file(struct cg_message *reply, Dwarf_Die *unit, const char *file) {
    char joined[PATH_MAX], resolved[PATH_MAX];
    struct cg_text path = cg_text_in(joined, sizeof joined);
    cg_place_path(&path, unit, file);
    /* Only the file system knows where ".." leads from a symbolic link. */
    bool is_roundabout = joined[0] == '/' && (strstr(joined, "/../") || strstr(joined, "/./"));
    cg_message_put_text(reply, is_roundabout && realpath(joined, resolved) ? resolved : joined);
}

static void put_name(struct cg_message *reply, struct lookup *lookup, size_t level) {
    char buffer[CG_NAME_BYTES];
    struct cg_text name = cg_text_in(buffer, sizeof buffer);
    if (level < lookup->depth)
        cg_name_of_function(&name, &lookup->functions[level]);
    if (level == 0 && !name.length)
        cg_name_of_code(&name, &lookup->object->symbols, lookup->address);
    cg_message_put_text(reply, buffer);
}

static void put_frame(struct cg_message *reply, struct lookup *lookup, size_t level) {
    struct cg_place place = {0};
    if (level + 1 < lookup->depth)
        place = cg_place_of_call(&lookup->unit, &lookup->functions[level + 1]);
    else if (lookup->has_unit)
        place = cg_place_of_address(&lookup->unit, lookup->address);
    put_name(reply, lookup, level);
    if (place.file)
        put_file(reply, &lookup->unit, place.file);
    else
        cg_message_put_text(reply, "");
    cg_message_put_number(reply, place.line);
}

void cg_put_frames(struct cg_message *reply, const struct cg_object *object, uint64_t address) {
    struct lookup lookup = {.object = object, .address = address};
    find_functions(&lookup);
    size_t levels = cg_max(lookup.depth, 1);
    cg_message_put_number(reply, cg_min(levels, CG_MAX_INLINED_FRAMES));
    /* Of too deep a nest both ends are kept: either may be the user's own code. */
    size_t kept_at_each_end = CG_MAX_INLINED_FRAMES / 2;
    for (size_t level = levels; level-- > 0;)
        if (level < kept_at_each_end || levels - level <= kept_at_each_end)
            put_frame(reply, &lookup, level);
}
