/* Lists Fortran's arrays: those that an instruction can name, or those that need no frame. */
#include "cli/debuginfo/names.h"
#include "cli/debuginfo/object.h"
#include "cli/debuginfo/shape.h"
#include "cli/debuginfo/types.h"
#include "cli/support.h"
#include "os/os.h"
#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 64,
    MAX_COMPONENT_DEPTH = 6,
    LANGUAGE_FORTRAN_18 = 0x2d, /* newer than some dwarf.h */
    PAGE_BYTES = CG_REPLY_BYTES / 4,
    MOST_BYTES = CG_REPLY_BYTES - 16 * 1024
};

/* Well within the library's patience. */
static const uint64_t PAGE_NS = 1000000000;

struct listing {
    struct cg_reply *reply;
    struct cg_viewpoint *view; /* NULL where there is no frame */
    struct cg_array_layouts arrays;
};

/* A variable, or the way to one of its components. */
struct path {
    char name[CG_SHORT_NAME_BYTES];
    Dwarf_Die *function;
    struct cg_draft address;
    bool is_static, is_borrowed;
    int depth;
};

static bool is_in_fortran(Dwarf_Die *entry) {
    Dwarf_Die unit;
    int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08 || language == LANGUAGE_FORTRAN_18;
}

static size_t bytes_taken(const struct listing *listing) {
    return listing->reply->used + listing->arrays.count * sizeof *listing->arrays.all;
}

static const char *add_element_name(struct cg_reply *reply, Dwarf_Die *element) {
    const char *name = dwarf_diename(element);
    if (dwarf_tag(element) == DW_TAG_string_type)
        name = "character(*)";
    char buffer[CG_SHORT_NAME_BYTES];
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    if (name)
        cg_text_format(&text, dwarf_tag(element) == DW_TAG_structure_type ? "type(%s)" : "%s",
                       name);
    return cg_reply_add_text(reply, buffer, sizeof buffer);
}

static void add_array(struct listing *listing, const struct path *path, Dwarf_Die *type) {
    struct cg_reply *reply = listing->reply;
    Dwarf_Die element;
    if (!cg_type_of(type, &element) || dwarf_peel_type(&element, &element) != 0 ||
        dwarf_bytesize(&element) <= 0)
        return;
    struct cg_formula shape = cg_add_shape(reply, listing->view, type);
    if (!shape.count)
        return;
    const struct cg_draft *address = &path->address;
    bool is_view = dwarf_hasattr_integrate(type, DW_AT_associated) ||
                   (path->is_borrowed && !dwarf_hasattr_integrate(type, DW_AT_allocated));
    struct cg_array_layouts *arrays = &listing->arrays;
    arrays->all = cg_grown(arrays->all, arrays->count, sizeof *arrays->all);
    arrays->all[arrays->count++] = (struct cg_array_layout){
        .names = {.name = cg_reply_add_text(reply, path->name, CG_SHORT_NAME_BYTES),
                  .type = add_element_name(reply, &element),
                  .function = cg_reply_add_text(reply, cg_name_of_function(path->function),
                                                CG_SHORT_NAME_BYTES)},
        .element_bytes = (uint64_t)dwarf_bytesize(&element),
        .object = {cg_reply_add(reply, address->terms, address->count * sizeof *address->terms),
                   address->count},
        .shape = shape,
        .is_static = path->is_static,
        .is_view = is_view,
        .is_automatic = !is_view && !path->depth && !path->is_static &&
                        !dwarf_hasattr_integrate(type, DW_AT_data_location)};
}

static void add_object(struct listing *listing, struct path *path, Dwarf_Die *entry);

static void add_component(struct listing *listing, struct path path, Dwarf_Die *member) {
    const char *name = dwarf_diename(member);
    Dwarf_Attribute place;
    Dwarf_Word offset;
    if (!name || dwarf_formudata(dwarf_attr(member, DW_AT_data_member_location, &place), &offset))
        return;
    /* gfortran wraps a polymorphic object in a structure of its own. */
    if (strcmp(name, "_data") != 0) {
        char *end = path.name + strlen(path.name);
        struct cg_text rest = cg_text_in(end, sizeof path.name - (size_t)(end - path.name));
        cg_text_format(&rest, "%%%s", name);
        path.address.failed |= rest.truncated;
    }
    cg_draft_add(&path.address, CG_PUSH_CONSTANT, (int64_t)offset);
    cg_draft_add(&path.address, CG_ADD, 0);
    path.depth++;
    add_object(listing, &path, member);
}

static void add_object(struct listing *listing, struct path *path, Dwarf_Die *entry) {
    Dwarf_Die type, member;
    if (path->address.failed || bytes_taken(listing) > MOST_BYTES || !cg_type_of(entry, &type) ||
        dwarf_peel_type(&type, &type) != 0 || !is_in_fortran(&type))
        return;
    if (dwarf_tag(&type) == DW_TAG_array_type) {
        add_array(listing, path, &type);
        return;
    }
    if (path->depth == MAX_COMPONENT_DEPTH)
        return;
    /* Pointers among the components lead anywhere, and in circles: only a variable is followed. */
    if (dwarf_tag(&type) == DW_TAG_pointer_type && !strchr(path->name, '%') &&
        cg_type_of(&type, &type))
        cg_draft_add(&path->address, CG_LOAD, sizeof(uint64_t));
    if (dwarf_tag(&type) == DW_TAG_structure_type)
        for (int end = dwarf_child(&type, &member); !end; end = dwarf_siblingof(&member, &member))
            add_component(listing, *path, &member);
}

static void add_variable(struct listing *listing, Dwarf_Die *variable, Dwarf_Die *function) {
    const char *name = dwarf_diename(variable);
    /* The compiler's own have names such as A.2 and __vtab_grid. */
    if (!name || *name == '_' || strchr(name, '.'))
        return;
    struct path path = {.function = function,
                        .is_borrowed = dwarf_tag(variable) == DW_TAG_formal_parameter};
    struct cg_text text = cg_text_in(path.name, sizeof path.name);
    cg_text_put(&text, name);
    Dwarf_Addr address;
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t length;
    path.is_static = cg_static_address(variable, &address);
    if (path.is_static)
        cg_draft_add(&path.address, CG_PUSH_CONSTANT, (int64_t)address);
    else if (listing->view && dwarf_attr(variable, DW_AT_location, &location) &&
             dwarf_getlocation_addr(&location, listing->view->address, &ops, &length, 1) == 1)
        /* This fails for a descriptor in pieces, among which gcc never lists the bounds. */
        cg_draft_address(&path.address, listing->view, ops, length);
    else
        return;
    add_object(listing, &path, variable);
}

static bool is_to_enter(const struct listing *listing, Dwarf_Die *scope) {
    int tag = dwarf_tag(scope);
    if (tag == DW_TAG_common_block)
        return true;
    if (!listing->view)
        return tag == DW_TAG_module || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
    return (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
           dwarf_haspc(scope, listing->view->address) == 1;
}

static void add_scope(struct listing *listing, Dwarf_Die *scope, Dwarf_Die *function, int depth) {
    Dwarf_Die child;
    if (dwarf_tag(scope) == DW_TAG_subprogram || dwarf_tag(scope) == DW_TAG_inlined_subroutine)
        function = scope;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
        if (depth < MAX_NESTING && is_to_enter(listing, &child))
            add_scope(listing, &child, function, depth + 1);
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_variable || dwarf_tag(&child) == DW_TAG_formal_parameter)
            add_variable(listing, &child, function);
}

static void finish(struct listing *listing) {
    struct cg_reply *reply = listing->reply;
    struct cg_array_layouts arrays = listing->arrays;
    arrays.all = cg_reply_add(reply, arrays.all, arrays.count * sizeof *arrays.all);
    arrays.count = reply->is_full ? 0 : arrays.count;
    reply->answer.arrays = arrays;
    free(listing->arrays.all);
}

void cg_answer_arrays(struct cg_reply *reply, const struct cg_object *object, uint64_t address) {
    struct cg_viewpoint view = cg_viewpoint_at(&object->units, address);
    struct listing listing = {.reply = reply, .view = &view};
    if (view.function.addr)
        add_scope(&listing, &view.function, &view.function, 0);
    finish(&listing);
}

/* A page is known by the number of its first unit. */
void cg_answer_static_arrays(struct cg_reply *reply, const struct cg_object *object,
                             uint64_t page) {
    struct listing listing = {.reply = reply};
    uint64_t deadline = cg_now_ns() + PAGE_NS, number = 0;
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(object->units.dwarf, at, &at, NULL, &type, &unit, &split) == 0; number++) {
        Dwarf_Die *whole = type == DW_UT_skeleton && split.addr ? &split : &unit;
        if (number < page || !unit.addr || !is_in_fortran(whole))
            continue;
        if (number > page && (bytes_taken(&listing) > PAGE_BYTES || cg_now_ns() > deadline)) {
            listing.arrays.next_page = number;
            break;
        }
        add_scope(&listing, whole, &(Dwarf_Die){0}, 0);
    }
    finish(&listing);
}
