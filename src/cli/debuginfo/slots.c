#include "cli/debuginfo/slots.h"

#include "cli/debuginfo/calls.h"
#include "cli/debuginfo/compiler.h"
#include "cli/debuginfo/mentions.h"
#include "cli/debuginfo/names.h"
#include "cli/debuginfo/places.h"
#include "cli/debuginfo/scopes.h"
#include "cli/debuginfo/symbol_table.h"
#include "cli/debuginfo/types.h"
#include <dwarf.h>
#include <limits.h>
#include <string.h>

enum {
    MAX_NESTING = 256
};

struct survey {
    const struct cg_units *units;
    Dwarf_Die unit;
    struct cg_viewpoint view;
    struct cg_compiler compiler;
    struct stat built;
    struct cg_call_constants constants;
    /* The place of a variable that the call uses, and that is smaller than the constant size it
     * copies. Merged or not, that call is wrong, so other scopes' variables there do not count. */
    struct cg_term too_small;
    bool has_too_small;
    struct cg_message *reply;
    uint64_t count;
};

struct scope {
    Dwarf_Die *function;   /* physical or inlined */
    struct cg_place place; /* that this function has reached, if is_active */
    bool is_active;
    bool is_in_inlined_call;
    int depth;
};

struct slot {
    struct cg_draft address, size;
    enum cg_tenure tenure;
    struct cg_mentions mentions;
};

static struct cg_mentions mentions_of(struct survey *survey, const struct scope *scope,
                                      Dwarf_Die *variable) {
    int declared = 0;
    dwarf_decl_line(variable, &declared);
    if (!scope->place.file || scope->place.line < (Dwarf_Word)declared)
        return (struct cg_mentions){.use = CG_NOT_USED};
    char buffer[PATH_MAX];
    struct cg_text path = cg_text_in(buffer, sizeof buffer);
    cg_place_path(&path, &survey->unit, scope->place.file);
    return cg_mentions_of(dwarf_diename(variable), buffer, &survey->built, declared,
                          scope->place.line);
}

static enum cg_tenure tenure_by_use(enum cg_use use, bool is_optimised) {
    if (use == CG_SOURCE_CHANGED || use == CG_NOT_USED)
        return CG_TENURE_NOT_YET_USED;
    return use >= (is_optimised ? CG_PASSED_BEFORE : CG_USED_BEFORE) ? CG_TENURE_IN_USE
                                                                     : CG_TENURE_DECLARED;
}

/* When gcc merges the calls of two branches, it may leave no trace of one branch's larger object.
 * A constant size would have kept the calls apart, or be wrong for this variable too. */
static bool may_stand_for_another(const struct survey *survey, const struct scope *scope,
                                  const struct slot *slot) {
    return !survey->compiler.has_exact_scopes &&
           (scope->depth > 0 || slot->mentions.follows_branch) &&
           survey->constants.largest < (uint64_t)slot->size.terms[0].operand;
}

static enum cg_tenure tenure_of(struct survey *survey, const struct scope *scope,
                                Dwarf_Die *variable, struct slot *slot) {
    const char *name = dwarf_diename(variable);
    /* gfortran does not mark its own variables, such as A.2, as artificial. */
    if (!name || strchr(name, '.') || dwarf_hasattr_integrate(variable, DW_AT_artificial))
        return CG_TENURE_HINT;
    if (!scope->is_active)
        return CG_TENURE_OUT_OF_SCOPE;
    slot->mentions = mentions_of(survey, scope, variable);
    bool is_fixed = slot->address.count == 1 && cg_draft_is_constant(&slot->size);
    if (is_fixed && may_stand_for_another(survey, scope, slot))
        return CG_TENURE_NOT_YET_USED;
    if (dwarf_tag(variable) == DW_TAG_formal_parameter ||
        (is_fixed && (uint64_t)slot->size.terms[0].operand < survey->compiler.least_shared_bytes))
        return CG_TENURE_IN_USE;
    return tenure_by_use(slot->mentions.use, survey->compiler.is_optimised);
}

static bool is_used_plainly(const struct scope *scope, const struct slot *slot) {
    return slot->mentions.use == CG_USED_HERE && !slot->mentions.follows_branch &&
           !scope->is_in_inlined_call;
}

static void put_draft(struct cg_message *reply, const struct cg_draft *draft) {
    cg_message_put_number(reply, draft->count);
    for (size_t i = 0; i < draft->count; i++)
        cg_message_put_term(reply, draft->terms[i]);
}

static void put_slot(struct survey *survey, const struct scope *scope, Dwarf_Die *variable,
                     const struct slot *slot) {
    struct cg_message *reply = survey->reply;
    if (!scope->is_active && survey->has_too_small &&
        memcmp(&survey->too_small, slot->address.terms, sizeof survey->too_small) == 0)
        return;
    put_draft(reply, &slot->address);
    put_draft(reply, &slot->size);
    cg_message_put_number(reply, slot->tenure);
    cg_message_put_number(reply, scope->depth > 0);
    cg_message_put_number(reply, is_used_plainly(scope, slot));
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

static void add_variable(struct survey *survey, const struct scope *scope, Dwarf_Die *variable) {
    Dwarf_Attribute location;
    Dwarf_Die type;
    if (!dwarf_attr(variable, DW_AT_location, &location) || !cg_type_of(variable, &type))
        return;
    struct slot slot = {0};
    cg_draft_size(&slot.size, &survey->view, type);
    if (slot.size.failed)
        return;

    Dwarf_Op *ops;
    size_t length;
    bool is_listed = dwarf_getlocation(&location, &ops, &length) != 0;
    if (is_listed && !scope->is_active && survey->compiler.has_exact_scopes)
        return;
    if (dwarf_getlocation_addr(&location, survey->view.address, &ops, &length, 1) == 1)
        cg_draft_address(&slot.address, &survey->view, ops, length);
    if (slot.address.failed || !slot.address.count) {
        if (is_listed && cg_draft_is_constant(&slot.size))
            add_other_places(survey, scope, variable, &location, &slot);
        return;
    }

    slot.tenure = tenure_of(survey, scope, variable, &slot);
    bool is_computed = slot.address.count > 1 || !cg_draft_is_constant(&slot.size);
    /* Until the declaration has run, what a formula reads is left over from something else. */
    if (is_computed && slot.tenure < CG_TENURE_DECLARED)
        return;
    bool lives_in_memory =
        cg_type_kind(type) == DW_TAG_array_type || (is_listed && slot.mentions.takes_address);
    /* gcc's lists follow a value into any object that holds it, and a parameter passed by
     * reference may be a part of its argument. */
    if ((is_listed && survey->compiler.is_gcc && !lives_in_memory) ||
        (is_computed && dwarf_tag(variable) == DW_TAG_formal_parameter) ||
        cg_type_is_open_ended(type))
        slot.tenure = CG_TENURE_HINT;
    if (!is_computed && slot.tenure == CG_TENURE_IN_USE && slot.mentions.use == CG_USED_HERE &&
        !is_listed && (uint64_t)slot.size.terms[0].operand < survey->constants.copy_bytes &&
        cg_type_kind(type) != DW_TAG_pointer_type) {
        survey->too_small = slot.address.terms[0];
        survey->has_too_small = true;
    }
    put_slot(survey, scope, variable, &slot);
}

static void enter_function(struct survey *survey, struct scope *scope, Dwarf_Die *function) {
    scope->function = function;
    if (!scope->is_active)
        return;
    Dwarf_Die call;
    scope->is_in_inlined_call =
        cg_scope_inlined_at(survey->units, function, survey->view.address, &call);
    scope->place = scope->is_in_inlined_call
                       ? cg_place_of_call(&survey->unit, &call)
                       : cg_place_of_address(&survey->unit, survey->view.address);
}

static void add_scope(struct survey *survey, const struct scope *scope, Dwarf_Die *entry) {
    Dwarf_Die child;
    for (int end = dwarf_child(entry, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(survey, scope, &child);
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

void cg_put_slots(struct cg_message *reply, const struct cg_object *object, uint64_t address) {
    struct survey survey = {.units = object->units, .view.address = address, .reply = reply};
    Dwarf_Die *function = &survey.view.function;
    bool is_described = object->units && cg_unit_at(object->units, address, &survey.unit) &&
                        cg_scope_function_at(object->units, &survey.unit, address, function);

    char buffer[CG_NAME_BYTES];
    struct cg_text name = cg_text_in(buffer, sizeof buffer);
    if (is_described) {
        survey.compiler = cg_compiler_of(function);
        /* clang gives a merged call the line 0. */
        survey.compiler.has_exact_scopes &= cg_place_of_address(&survey.unit, address).line != 0;
        survey.constants = cg_constants_of_call(function, address + 1);
        survey.built = object->status;
        cg_name_of_function(&name, function);
    } else {
        const char *symbol = cg_symbol_at(object, address);
        cg_name_of_symbol(&name, symbol ? symbol : "");
    }
    cg_message_put_text(reply, buffer);
    cg_message_put_number(reply, survey.compiler.is_optimised);
    cg_message_put_number(reply, survey.compiler.has_exact_scopes);

    size_t count_position = reply->length;
    cg_message_put_number(reply, 0);
    if (is_described) {
        struct scope outermost = {.is_active = true};
        enter_function(&survey, &outermost, function);
        add_scope(&survey, &outermost, function);
        if (survey.has_too_small) { /* which the slots before it did not know */
            reply->length = count_position + sizeof survey.count;
            survey.count = 0;
            add_scope(&survey, &outermost, function);
        }
    }
    if (reply->is_broken)
        reply->length = count_position + sizeof survey.count;
    else
        memcpy(reply->bytes + count_position, &survey.count, sizeof survey.count);
}
