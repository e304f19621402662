#include "cli/debuginfo/answers.h"

#include "cli/debuginfo/compiler.h"
#include "cli/debuginfo/names.h"
#include "cli/debuginfo/places.h"
#include "cli/debuginfo/scopes.h"
#include "cli/debuginfo/types.h"
#include <dwarf.h>
#include <string.h>

enum {
    MAX_NESTING = 256
};

struct survey {
    const struct cg_units *units;
    Dwarf_Die unit;
    struct cg_viewpoint view;
    struct cg_compiler compiler;
    uint64_t unplaced_bytes;
    struct cg_message *reply;
    uint64_t count;
};

struct scope {
    Dwarf_Die *function;   /* physical or inlined */
    struct cg_place place; /* that this function has reached, if is_active */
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
        survey->unplaced_bytes = cg_max(survey->unplaced_bytes, (uint64_t)size.terms[0].operand);
    else if (is_active)
        survey->unplaced_bytes = UINT64_MAX;
}

static void allow_signature(struct survey *survey, Dwarf_Die *function, bool is_active) {
    allow_unplaced(survey, function, false, is_active);
    Dwarf_Die child;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            allow_unplaced(survey, &child, false, is_active);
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
        return scope->place.line > (Dwarf_Word)declared ? CG_TENURE_SOLE : CG_TENURE_UNDECLARED;
    bool is_outer = !scope->depth && (survey->compiler.shares_no_outer_slot ||
                                      dwarf_tag(variable) == DW_TAG_formal_parameter);
    bool is_small = (uint64_t)slot->size.terms[0].operand < survey->compiler.least_shared_bytes;
    if (slot->address.count == 1 && (is_outer || is_small))
        return CG_TENURE_SOLE;
    return scope->place.line < (Dwarf_Word)declared ? CG_TENURE_UNDECLARED : CG_TENURE_DECLARED;
}

static void put_draft(struct cg_message *reply, const struct cg_draft *draft) {
    cg_message_put_number(reply, draft->count);
    for (size_t i = 0; i < draft->count; i++)
        cg_message_put_term(reply, draft->terms[i]);
}

static void put_slot(struct survey *survey, const struct scope *scope, Dwarf_Die *variable,
                     const struct slot *slot) {
    struct cg_message *reply = survey->reply;
    put_draft(reply, &slot->address);
    put_draft(reply, &slot->size);
    cg_message_put_number(reply, slot->tenure);
    /* In a huge function, room goes to the names that a report is likely to need. */
    if (slot->tenure > CG_TENURE_OUT_OF_SCOPE ||
        (slot->tenure == CG_TENURE_OUT_OF_SCOPE && reply->length < CG_MESSAGE_BYTES / 4))
        cg_put_variable_names(reply, dwarf_diename(variable), variable, scope->function);
    else
        cg_put_variable_names(reply, NULL, NULL, NULL);
    survey->count++;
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
    if (!scope->is_active)
        return;
    Dwarf_Die call;
    scope->place = cg_scope_inlined_at(survey->units, function, survey->view.address, &call)
                       ? cg_place_of_call(&survey->unit, &call)
                       : cg_place_of_address(&survey->unit, survey->view.address);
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
        inner.is_active = cg_units_entry_covers(survey->units, &child, survey->view.address);
        if (tag == DW_TAG_inlined_subroutine)
            enter_function(survey, &inner, &child);
        add_scope(survey, &inner, &child);
    }
}

static void add_function(struct survey *survey, Dwarf_Die *function) {
    Dwarf_Addr address = survey->view.address;
    survey->compiler = cg_compiler_of(function);
    /* clang gives a merged call the line 0. */
    survey->compiler.has_exact_scopes &= cg_place_of_address(&survey->unit, address).line != 0;
    struct scope outermost = {.is_active = true};
    enter_function(survey, &outermost, function);
    add_scope(survey, &outermost, function);

    /* In optimised code the callee may leave no frame to ask. */
    Dwarf_Die callee;
    if (cg_scope_callee(function, address + 1, &callee))
        allow_signature(survey, &callee, true);
    else if (survey->compiler.is_optimised)
        survey->unplaced_bytes = UINT64_MAX;
}

void cg_put_slots(struct cg_message *reply, const struct cg_object *object, uint64_t address) {
    struct survey survey = {.units = &object->units, .view.address = address, .reply = reply};
    Dwarf_Die *function = &survey.view.function;
    bool is_described = cg_ranges_find(&survey.units->ranges, address, &survey.unit) &&
                        cg_scope_function_at(survey.units, &survey.unit, address, function);

    char buffer[CG_NAME_BYTES];
    struct cg_text name = cg_text_in(buffer, sizeof buffer);
    if (is_described)
        cg_name_of_function(&name, function);
    else
        cg_name_of_code(&name, &object->symbols, address);
    cg_message_put_text(reply, buffer);

    /* Room for what is known only after the slots. */
    size_t totals_position = reply->length;
    for (int i = 0; i < 3; i++)
        cg_message_put_number(reply, 0);
    if (is_described)
        add_function(&survey, function);
    const uint64_t totals[] = {survey.compiler.has_exact_scopes, survey.unplaced_bytes,
                               survey.count};
    if (reply->is_broken)
        reply->length = totals_position + sizeof totals;
    else
        memcpy(reply->bytes + totals_position, totals, sizeof totals);
}
