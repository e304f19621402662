#include "cli/debuginfo/names.h"

#include "cli/debuginfo/scopes.h"
#include "symbols/protocol.h"
#include <ctype.h>
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* Keeps libiberty's header from declaring basename a second time. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum {
    LONGEST_ARGUMENTS = 32,
    MAX_REFERENCES = 16,
    MAX_QUALIFIERS = 32
};

/* The demangler's limit turns down real kernels' names; the bound on length protects the stack. */
static char *demangled(const char *symbol, int style) {
    if (!cg_starts_with(symbol, "_Z") || strlen(symbol) >= CG_LINKER_NAME_BYTES)
        return NULL;
    return cplus_demangle_v3(symbol, style | DMGL_NO_RECURSE_LIMIT);
}

/* The length of a leading operator name, whose brackets open and close nothing; else 0. */
static size_t operator_length(const char *text) {
    if (!cg_starts_with(text, "operator"))
        return 0;
    static const char *const signs[] = {"()", "<=>", "<<", ">>", "->", "<", ">"};
    for (size_t i = 0; i < CG_COUNT(signs); i++)
        if (cg_starts_with(text + strlen("operator"), signs[i]))
            return strlen("operator") + strlen(signs[i]);
    return 0;
}

/* The length of a whole word, an operator name or else one character. */
static size_t token_length(const char *text) {
    size_t length = operator_length(text);
    if (length)
        return length;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return cg_max(length, 1);
}

static size_t bracketed_length(const char *text, char closing) {
    size_t length = 0;
    for (size_t depth = 0; text[length]; length += token_length(text + length)) {
        depth += text[length] == text[0];
        if (text[length] == closing && --depth == 0)
            return length + 1;
    }
    return length;
}

static size_t noise_length(const char *text) {
    static const char *const noises[] = {"(anonymous namespace)::", "__cxx11::"};
    for (size_t i = 0; i < CG_COUNT(noises); i++)
        if (cg_starts_with(text, noises[i]))
            return strlen(noises[i]);
    return cg_starts_with(text, "[abi:") ? bracketed_length(text, ']') : 0;
}

/* Parameters remain where a function qualifies the name of something local to it. */
static size_t parameters_length(const char *text) {
    if (*text != '(')
        return 0;
    size_t length = bracketed_length(text, ')');
    return length + (cg_starts_with(text + length, " const") ? strlen(" const") : 0);
}

static void put_shortened(struct cg_text *name, const char *text) {
    for (size_t length; *text; text += length) {
        if ((length = noise_length(text)) || (length = parameters_length(text)))
            continue;
        if (cg_starts_with(text, "{lambda") || cg_starts_with(text, "<lambda")) {
            length = bracketed_length(text, *text == '{' ? '}' : '>');
            cg_text_put(name, "{lambda}");
            continue;
        }
        length = *text == '<' ? bracketed_length(text, '>') : token_length(text);
        if (*text == '<' && length > LONGEST_ARGUMENTS)
            cg_text_put(name, "<...>");
        else
            cg_text_append(name, text, length);
    }
}

void cg_name_of_symbol(struct cg_text *name, const char *symbol) {
    /* Drops a version, and the marks on a compiler's copies: .cold, .part.0 and the like. */
    char *bare = strndup(symbol, *symbol ? 1 + strcspn(symbol + 1, ".@") : 0);
    char *readable = bare ? demangled(bare, DMGL_ANSI) : NULL;
    if (readable)
        put_shortened(name, readable);
    else
        cg_text_put(name, bare ? bare : symbol);
    free(readable);
    free(bare);
}

void cg_name_with_parameters(struct cg_text *name, const char *symbol) {
    char *readable = demangled(symbol, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
    cg_text_put(name, readable ? readable : symbol);
    free(readable);
}

/* Only the declaration lies inside the namespaces and classes that qualify a name. */
static Dwarf_Die declaration_of(Dwarf_Die entry) {
    for (int hops = 0; hops < MAX_REFERENCES; hops++) {
        Dwarf_Attribute link;
        if (!(dwarf_attr(&entry, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&entry, DW_AT_specification, &link) ||
              dwarf_attr(&entry, DW_AT_signature, &link)))
            break;
        Dwarf_Die target;
        if (!dwarf_formref_die(&link, &target))
            break;
        entry = target;
    }
    return entry;
}

static void put_qualifiers(struct cg_text *name, Dwarf_Die *declaration, int depth) {
    Dwarf_Die outer;
    if (depth == MAX_QUALIFIERS || !cg_scope_around(declaration, &outer))
        return;
    outer = declaration_of(outer);
    put_qualifiers(name, &outer, depth + 1);

    const char *qualifier = dwarf_diename(&outer);
    const char *member = dwarf_diename(declaration);
    if (!qualifier && dwarf_tag(&outer) != DW_TAG_namespace && member &&
        cg_starts_with(member, "operator()"))
        qualifier = "{lambda}";
    /* nvcc gives anonymous namespaces such a name. */
    if (!qualifier || cg_starts_with(qualifier, "_GLOBAL__N"))
        return;
    put_shortened(name, qualifier);
    cg_text_put(name, "::");
}

static const char *mangled_name_of(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute) &&
        !dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute))
        return NULL;
    const char *symbol = dwarf_formstring(&attribute);
    return symbol && cg_starts_with(symbol, "_Z") ? symbol : NULL;
}

void cg_name_of_function(struct cg_text *name, Dwarf_Die *function) {
    /* The mangled name is the same from every compiler, and is qualified even under -g1. */
    const char *symbol = mangled_name_of(function);
    char *readable = symbol ? demangled(symbol, DMGL_ANSI) : NULL;
    const char *own_name = dwarf_diename(function);
    /* clang's mangled names for lambdas say only "$_0". */
    if (readable && !strstr(readable, "::$_")) {
        put_shortened(name, readable);
    } else if (own_name) {
        Dwarf_Die declaration = declaration_of(*function);
        put_qualifiers(name, &declaration, 0);
        put_shortened(name, own_name);
    }
    free(readable);
}

void cg_name_of_type(struct cg_text *name, Dwarf_Die *type) {
    Dwarf_Die declaration = declaration_of(*type);
    put_qualifiers(name, &declaration, 0);
    /* Fortran's real(kind=8) has no parameter list to drop. */
    if (dwarf_tag(type) == DW_TAG_base_type)
        cg_text_put(name, dwarf_diename(type));
    else
        put_shortened(name, dwarf_diename(type));
}
