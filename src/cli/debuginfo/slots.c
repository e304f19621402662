/* The variables in the frame of the function at an address. */
#include "cli/debuginfo/compiler.h"
#include "cli/debuginfo/names.h"
#include "cli/debuginfo/object.h"
#include "cli/debuginfo/types.h"
#include "cli/support.h"
#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 256
};

struct survey {
    struct cg_viewpoint view;
    struct cg_compiler compiler;
    struct cg_slots table;
    struct cg_reply *reply;
};

struct scope {
    Dwarf_Die *function; /* physical or inlined */
    Dwarf_Word line;     /* that this function has reached, if is_active */
    bool is_active;
    int depth;
};

struct slot {
    struct cg_draft address, size;
    enum cg_tenure tenure;
};

static bool is_aggregate(int kind) {
    return kind == DW_TAG_structure_type || kind == DW_TAG_class_type ||
           kind == DW_TAG_union_type || kind == DW_TAG_array_type;
}

/* Allows for the object that a function returns, or that a variable refers to or is. */
static void allow_unplaced(struct survey *survey, Dwarf_Die *entry, bool is_placed,
                           bool is_active) {
    Dwarf_Die type;
    if (!cg_type_of(entry, &type) || dwarf_peel_type(&type, &type) != 0)
        return;
    int kind = dwarf_tag(&type);
    bool refers = kind == DW_TAG_reference_type || kind == DW_TAG_rvalue_reference_type ||
                  (kind == DW_TAG_pointer_type && dwarf_hasattr_integrate(entry, DW_AT_artificial));
    if (refers ? !cg_type_of(&type, &type) : is_placed || !is_aggregate(kind))
        return;
    struct cg_draft size = {0};
    cg_draft_size(&size, NULL, type);
    if (cg_draft_is_constant(&size))
        survey->table.unplaced_bytes =
            cg_max(survey->table.unplaced_bytes, (uint64_t)size.terms[0].operand);
    else if (is_active)
        survey->table.unplaced_bytes = UINT64_MAX;
}

static void allow_signature(struct survey *survey, Dwarf_Die *function) {
    allow_unplaced(survey, function, false, true);
    Dwarf_Die child;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            allow_unplaced(survey, &child, false, true);
}

static enum cg_tenure tenure_of(const struct survey *survey, const struct scope *scope,
                                Dwarf_Die *variable, const struct slot *slot) {
    const char *name = dwarf_diename(variable);
    /* gfortran does not mark its own variables, such as A.2, as artificial. */
    if (!name || strchr(name, '.') || dwarf_hasattr_integrate(variable, DW_AT_artificial))
        return CG_TENURE_HINT;
    if (!scope->is_active)
        return CG_TENURE_OUT_OF_SCOPE;
    int declared = 0;
    dwarf_decl_line(variable, &declared);
    if (!cg_draft_is_constant(&slot->size))
        return scope->line > (Dwarf_Word)declared ? CG_TENURE_SOLE : CG_TENURE_UNDECLARED;
    bool is_outer = !scope->depth && (survey->compiler.shares_no_outer_slot ||
                                      dwarf_tag(variable) == DW_TAG_formal_parameter);
    bool is_small = (uint64_t)slot->size.terms[0].operand < survey->compiler.least_shared_bytes;
    if (slot->address.count == 1 && (is_outer || is_small))
        return CG_TENURE_SOLE;
    return scope->line < (Dwarf_Word)declared ? CG_TENURE_UNDECLARED : CG_TENURE_DECLARED;
}

static struct cg_formula add_draft(struct cg_reply *reply, const struct cg_draft *draft) {
    return (struct cg_formula){
        cg_reply_add(reply, draft->terms, draft->count * sizeof *draft->terms), draft->count};
}

static void put_slot(struct survey *survey, const struct scope *scope, Dwarf_Die *variable,
                     const struct slot *slot) {
    struct cg_reply *reply = survey->reply;
    struct cg_slots *table = &survey->table;
    struct cg_slot fresh = {add_draft(reply, &slot->address), add_draft(reply, &slot->size),
                            .tenure = slot->tenure};
    /* In a huge function, room goes to the names that a report is likely to need. */
    if (slot->tenure > CG_TENURE_OUT_OF_SCOPE ||
        (slot->tenure == CG_TENURE_OUT_OF_SCOPE &&
         reply->used + table->count * sizeof fresh < CG_REPLY_BYTES / 4))
        fresh.names = cg_add_variable_names(reply, variable, scope->function);
    table->slots = cg_grown(table->slots, table->count, sizeof fresh);
    table->slots[table->count++] = fresh;
}

/* The slot that a variable has at other instructions may be in use here too. */
static void add_other_places(struct survey *survey, const struct scope *scope, Dwarf_Die *variable,
                             Dwarf_Attribute *location, struct slot *slot) {
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t length;
    struct cg_term last = {0};
    slot->tenure = CG_TENURE_HINT;
    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(location, at, &base, &start, &end, &ops, &length)) > 0;) {
        slot->address = (struct cg_draft){0};
        cg_draft_address(&slot->address, &survey->view, ops, length);
        if (slot->address.failed || slot->address.count != 1 ||
            memcmp(&last, slot->address.terms, sizeof last) == 0)
            continue;
        last = slot->address.terms[0];
        put_slot(survey, scope, variable, slot);
    }
}

/* Returns whether its place and size are known here. */
static bool add_variable(struct survey *survey, const struct scope *scope, Dwarf_Die *variable) {
    Dwarf_Attribute location;
    Dwarf_Die type;
    if (!dwarf_attr(variable, DW_AT_location, &location) || !cg_type_of(variable, &type))
        return false;
    struct slot slot = {0};
    cg_draft_size(&slot.size, &survey->view, type);
    if (slot.size.failed)
        return false;

    Dwarf_Op *ops;
    size_t length;
    bool is_listed = dwarf_getlocation(&location, &ops, &length) != 0;
    if (is_listed && !scope->is_active && survey->compiler.has_exact_scopes)
        return false;
    if (dwarf_getlocation_addr(&location, survey->view.address, &ops, &length, 1) == 1)
        cg_draft_address(&slot.address, &survey->view, ops, length);
    if (slot.address.failed || !slot.address.count) {
        if (is_listed && cg_draft_is_constant(&slot.size))
            add_other_places(survey, scope, variable, &location, &slot);
        return !is_listed && length && (ops->atom == DW_OP_addr || ops->atom == DW_OP_addrx);
    }

    slot.tenure = tenure_of(survey, scope, variable, &slot);
    bool is_computed = slot.address.count > 1 || !cg_draft_is_constant(&slot.size);
    /* Until the declaration has run, what a formula reads is left over from something else. */
    if (is_computed && slot.tenure < CG_TENURE_DECLARED)
        return !scope->is_active || slot.tenure == CG_TENURE_UNDECLARED;
    if (is_listed && survey->compiler.is_gcc && cg_type_kind(type) != DW_TAG_array_type)
        slot.tenure = slot.tenure >= CG_TENURE_DECLARED ? CG_TENURE_VALUE : CG_TENURE_HINT;
    /* A parameter passed by reference may be a part of its argument. */
    if ((is_computed && dwarf_tag(variable) == DW_TAG_formal_parameter) ||
        cg_type_is_open_ended(type))
        slot.tenure = CG_TENURE_HINT;
    put_slot(survey, scope, variable, &slot);
    return !is_computed;
}

static void enter_function(struct survey *survey, struct scope *scope, Dwarf_Die *function) {
    scope->function = function;
    allow_unplaced(survey, function, false, scope->is_active);
    if (scope->is_active)
        scope->line = cg_place_in(&survey->view, function).line;
}

static void add_scope(struct survey *survey, const struct scope *scope, Dwarf_Die *entry) {
    Dwarf_Die child;
    for (int end = dwarf_child(entry, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
            bool is_placed = add_variable(survey, scope, &child);
            allow_unplaced(survey, &child, is_placed || !scope->is_active, scope->is_active);
        }
        if ((tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) ||
            scope->depth == MAX_NESTING)
            continue;
        struct scope inner = *scope;
        inner.depth++;
        inner.is_active = dwarf_haspc(&child, survey->view.address) == 1;
        if (tag == DW_TAG_inlined_subroutine)
            enter_function(survey, &inner, &child);
        add_scope(survey, &inner, &child);
    }
}

static void add_function(struct survey *survey, Dwarf_Die *function) {
    survey->compiler = cg_compiler_of(function);
    /* clang gives a merged call the line 0. */
    survey->compiler.has_exact_scopes &= cg_place_in(&survey->view, NULL).line != 0;
    struct scope outermost = {.is_active = true};
    enter_function(survey, &outermost, function);
    add_scope(survey, &outermost, function);

    /* In optimised code the callee may leave no frame to ask. */
    Dwarf_Die callee;
    if (cg_scope_callee(&survey->view, &callee))
        allow_signature(survey, &callee);
    else if (survey->compiler.is_optimised)
        survey->table.unplaced_bytes = UINT64_MAX;
}

void cg_answer_slots(struct cg_reply *reply, const struct cg_object *object, uint64_t address) {
    struct survey survey = {.view = cg_viewpoint_at(&object->units, address), .reply = reply};
    Dwarf_Die *function = &survey.view.function;
    const char *name = function->addr ? cg_name_of_function(function)
                                      : cg_name_of_symbol(cg_object_function(object, address));
    name = cg_reply_add_text(reply, name, CG_NAME_BYTES);
    if (function->addr)
        add_function(&survey, function);

    struct cg_slots table = survey.table;
    table.has_exact_scopes = survey.compiler.has_exact_scopes;
    table.slots = cg_reply_add(reply, table.slots, table.count * sizeof *table.slots);
    free(survey.table.slots);
    /* A table that lacks a slot could condemn a sound copy. */
    reply->answer.slots = reply->is_full ? (struct cg_slots){0} : table;
    reply->answer.slots.function = name;
}
