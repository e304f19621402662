#include "cli/debuginfo/types.h"

#include "cli/debuginfo/names.h"
#include <dwarf.h>

enum {
    MAX_NESTING = 32
};

bool cg_type_of(Dwarf_Die *entry, Dwarf_Die *type) {
    Dwarf_Attribute link;
    if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &link), type))
        return false;
    return !dwarf_attr(type, DW_AT_signature, &link) || dwarf_formref_die(&link, type);
}

static Dwarf_Die peeled(Dwarf_Die type) {
    Dwarf_Die bare;
    return dwarf_peel_type(&type, &bare) == 0 ? bare : type;
}

int cg_type_kind(Dwarf_Die type) {
    type = peeled(type);
    return dwarf_tag(&type);
}

static bool is_fortran(Dwarf_Die *entry) {
    Dwarf_Die unit;
    Dwarf_Sword first_index = 0;
    return dwarf_diecu(entry, &unit, NULL, NULL) &&
           dwarf_default_lower_bound(dwarf_srclang(&unit), &first_index) == 0 && first_index == 1;
}

static void add_length(struct cg_draft *draft, struct cg_viewpoint *view, Dwarf_Die *range) {
    Dwarf_Attribute bound;
    if (dwarf_attr_integrate(range, DW_AT_count, &bound)) {
        cg_draft_bound(draft, view, &bound);
        return;
    }
    if (!dwarf_attr_integrate(range, DW_AT_upper_bound, &bound) ||
        dwarf_hasattr(range, DW_AT_byte_stride)) {
        draft->failed = true;
        return;
    }
    cg_draft_bound(draft, view, &bound);
    if (dwarf_attr_integrate(range, DW_AT_lower_bound, &bound))
        cg_draft_bound(draft, view, &bound);
    else
        cg_draft_add(draft, CG_PUSH_CONSTANT, is_fortran(range));
    cg_draft_add(draft, CG_SUBTRACT, 0);
    cg_draft_add(draft, CG_PUSH_CONSTANT, 1);
    cg_draft_add(draft, CG_ADD, 0);
}

static void add_size(struct cg_draft *draft, struct cg_viewpoint *view, Dwarf_Die type, int depth) {
    type = peeled(type);
    Dwarf_Die element, range;
    Dwarf_Word bytes = 0;
    /* Such a variable is only a descriptor of its data. */
    draft->failed |= depth == MAX_NESTING || dwarf_hasattr(&type, DW_AT_data_location);
    if (draft->failed)
        return;
    if (dwarf_tag(&type) != DW_TAG_array_type || dwarf_hasattr(&type, DW_AT_byte_size)) {
        draft->failed |= dwarf_aggregate_size(&type, &bytes) != 0;
        cg_draft_add(draft, CG_PUSH_CONSTANT, (int64_t)bytes);
    } else if (cg_type_of(&type, &element) && dwarf_child(&type, &range) == 0) {
        add_size(draft, view, element, depth + 1);
        do {
            add_length(draft, view, &range);
            cg_draft_add(draft, CG_MULTIPLY, 0);
        } while (dwarf_siblingof(&range, &range) == 0);
    } else {
        draft->failed = true;
    }
}

void cg_draft_size(struct cg_draft *draft, struct cg_viewpoint *view, Dwarf_Die type) {
    add_size(draft, view, type, 0);
}

static bool find_last_member(Dwarf_Die *type, Dwarf_Die *last) {
    Dwarf_Die child;
    bool found = false;
    for (int end = dwarf_child(type, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration)) {
            *last = child;
            found = true;
        }
    return found;
}

bool cg_type_is_open_ended(Dwarf_Die type) {
    for (int depth = 0; depth < MAX_NESTING; depth++) {
        type = peeled(type);
        if (dwarf_tag(&type) == DW_TAG_array_type) {
            struct cg_draft size = {0};
            cg_draft_size(&size, NULL, type);
            return depth && !is_fortran(&type) &&
                   (!cg_draft_is_constant(&size) || !size.terms[0].operand);
        }
        Dwarf_Die member;
        if (!find_last_member(&type, &member) || !cg_type_of(&member, &type))
            break;
    }
    return false;
}

static void put_dimensions(struct cg_text *text, Dwarf_Die *array) {
    bool in_parentheses = is_fortran(array);
    const char *opening = in_parentheses ? "(" : "[";
    Dwarf_Die range;
    for (int end = dwarf_child(array, &range); !end; end = dwarf_siblingof(&range, &range)) {
        struct cg_draft length = {0};
        add_length(&length, NULL, &range);
        cg_text_put(text, opening);
        if (cg_draft_is_constant(&length))
            cg_text_format(text, "%ld", (long)length.terms[0].operand);
        else if (in_parentheses)
            cg_text_put(text, ":");
        opening = in_parentheses ? "," : "][";
    }
    cg_text_put(text, in_parentheses ? ")" : "]");
}

/* Of the type that `user` refers to. */
static void put_type(struct cg_text *text, Dwarf_Die *user, int depth) {
    Dwarf_Die type;
    if (depth == MAX_NESTING || !cg_type_of(user, &type)) {
        cg_text_put(text, "void");
        return;
    }
    int tag = dwarf_tag(&type);
    if (tag == DW_TAG_array_type) {
        put_type(text, &type, depth + 1);
        put_dimensions(text, &type);
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
               tag == DW_TAG_rvalue_reference_type) {
        put_type(text, &type, depth + 1);
        cg_text_put(text, cg_ends_with(text->bytes, "*") ? "" : " ");
        cg_text_put(text, tag == DW_TAG_pointer_type ? "*" : "&");
    } else if (dwarf_diename(&type)) {
        cg_name_of_entry(text, &type);
    } else if (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
               tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type) {
        put_type(text, &type, depth + 1);
    } else {
        cg_text_put(text, tag == DW_TAG_subroutine_type ? "function"
                          : tag == DW_TAG_string_type   ? "character"
                                                        : "unnamed type");
    }
}

struct cg_variable_names cg_add_variable_names(struct cg_reply *reply, Dwarf_Die *variable,
                                               Dwarf_Die *function) {
    char buffer[CG_SHORT_NAME_BYTES];
    struct cg_text type_name = cg_text_in(buffer, sizeof buffer);
    Dwarf_Die type;
    put_type(&type_name, variable, 0);
    return (struct cg_variable_names){
        cg_reply_add_text(reply, dwarf_diename(variable), sizeof buffer),
        cg_reply_add_text(reply, buffer, sizeof buffer),
        cg_reply_add_text(reply, cg_name_of_function(function), sizeof buffer),
        cg_type_of(variable, &type) && cg_type_kind(type) == DW_TAG_pointer_type};
}
