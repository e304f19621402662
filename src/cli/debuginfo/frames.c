/* The functions and source lines at an address. */
#include "cli/debuginfo/names.h"
#include "cli/debuginfo/object.h"
#include "cli/debuginfo/scopes.h"
#include <assert.h>
#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_INLINING = 512
};

static_assert(CG_MAX_INLINED_FRAMES * (CG_NAME_BYTES + PATH_MAX + sizeof(struct cg_frame)) <
                  CG_REPLY_BYTES,
              "the longest answer must fit in a reply");

/* Absolute where the unit allows. */
static const char *add_file(struct cg_reply *reply, Dwarf_Die *unit, const char *file) {
    char joined[PATH_MAX], resolved[PATH_MAX];
    struct cg_text path = cg_text_in(joined, sizeof joined);
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (file[0] != '/' && folder && folder[0] == '/')
        cg_text_format(&path, "%s/", folder);
    cg_text_put(&path, file);
    /* Only the file system knows where ".." leads from a symbolic link. */
    bool is_roundabout = joined[0] == '/' && (strstr(joined, "/../") || strstr(joined, "/./"));
    return cg_reply_add_text(reply, is_roundabout && realpath(joined, resolved) ? resolved : joined,
                             PATH_MAX);
}

void cg_answer_frames(struct cg_reply *reply, const struct cg_object *object, uint64_t address) {
    struct cg_viewpoint view = cg_viewpoint_at(&object->units, address);
    /* In the physical function, then in each call inlined into the one before. */
    struct cg_place places[MAX_INLINING] = {cg_place_in(&view, &view.function)};
    size_t levels = 1, count = 0;
    for (; levels < MAX_INLINING && places[levels - 1].call.addr; levels++)
        places[levels] = cg_place_in(&view, &places[levels - 1].call);

    struct cg_frame frames[CG_MAX_INLINED_FRAMES];
    for (size_t level = levels; level-- > 0;) {
        /* Of too deep a nest both ends are kept: either may be the user's own code. */
        if (level >= CG_COUNT(frames) / 2 && levels - level > CG_COUNT(frames) / 2)
            continue;
        const char *name = cg_name_of_function(level ? &places[level - 1].call : &view.function);
        if (!level && !*name)
            name = cg_name_of_symbol(cg_object_function(object, address));
        const char *file = places[level].file;
        frames[count++] = (struct cg_frame){.name = cg_reply_add_text(reply, name, CG_NAME_BYTES),
                                            .file = file ? add_file(reply, &view.unit, file) : NULL,
                                            .line = places[level].line,
                                            .offset = address,
                                            .module_defines_new = object->defines_new};
    }
    reply->answer.frames = cg_reply_add(reply, frames, count * sizeof *frames);
    reply->answer.frame_count = count;
}
