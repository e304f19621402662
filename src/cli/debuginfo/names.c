#include "cli/debuginfo/names.h"

#include "cli/debuginfo/scopes.h"
#include "symbols/protocol.h"
#include <ctype.h>
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* libiberty's demangler. GCC installs the library without this header. */
char *cplus_demangle_v3(const char *symbol, int style);
enum {
    DMGL_PARAMS = 1 << 0,
    DMGL_ANSI = 1 << 1,
    DMGL_RET_DROP = 1 << 6,
    DMGL_NO_RECURSE_LIMIT = 1 << 18
};

enum {
    LONGEST_ARGUMENTS = 32,
    MAX_REFERENCES = 16,
    MAX_QUALIFIERS = 32
};

static char result[CG_LINKER_NAME_BYTES];

/* NULL unless it is mangled. The text lasts until the next call. The demangler's limit turns down
 * real kernels' names; the bound on length protects the stack. */
static const char *demangled(const char *symbol, int style) {
    static char *readable;
    if (!symbol || !cg_starts_with(symbol, "_Z") || strlen(symbol) >= CG_LINKER_NAME_BYTES)
        return NULL;
    free(readable);
    return readable = cplus_demangle_v3(symbol, style | DMGL_NO_RECURSE_LIMIT);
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

const char *cg_name_of_symbol(const char *symbol) {
    /* Drops a version, and the marks on a compiler's copies: .cold, .part.0 and the like. */
    struct cg_text name = cg_text_in(result, sizeof result);
    cg_text_append(&name, symbol, *symbol ? 1 + strcspn(symbol + 1, ".@") : 0);
    const char *readable = demangled(result, DMGL_ANSI);
    if (readable) {
        name = cg_text_in(result, sizeof result);
        put_shortened(&name, readable);
    }
    return result;
}

const char *cg_name_with_parameters(const char *symbol) {
    const char *readable = demangled(symbol, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
    return readable ? readable : symbol;
}

/* Only the declaration lies inside the namespaces and classes that qualify a name. */
static Dwarf_Die declaration_of(Dwarf_Die entry) {
    for (int hops = 0; hops < MAX_REFERENCES; hops++) {
        Dwarf_Attribute link;
        Dwarf_Die target;
        if (!(dwarf_attr(&entry, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&entry, DW_AT_specification, &link) ||
              dwarf_attr(&entry, DW_AT_signature, &link)) ||
            !dwarf_formref_die(&link, &target))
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

const char *cg_name_of_function(Dwarf_Die *function) {
    if (!function->addr)
        return "";
    struct cg_text name = cg_text_in(result, sizeof result);
    /* The mangled name is the same from every compiler, and is qualified even under -g1. */
    Dwarf_Attribute linkage;
    bool has_linkage = dwarf_attr_integrate(function, DW_AT_linkage_name, &linkage) ||
                       dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &linkage);
    const char *readable = has_linkage ? demangled(dwarf_formstring(&linkage), DMGL_ANSI) : NULL;
    /* clang's mangled names for lambdas say only "$_0". */
    if (readable && !strstr(readable, "::$_"))
        put_shortened(&name, readable);
    else if (dwarf_diename(function))
        cg_name_of_entry(&name, function);
    return result;
}

void cg_name_of_entry(struct cg_text *name, Dwarf_Die *entry) {
    Dwarf_Die declaration = declaration_of(*entry);
    put_qualifiers(name, &declaration, 0);
    /* Fortran's real(kind=8) has no parameter list to drop. */
    if (dwarf_tag(entry) == DW_TAG_base_type)
        cg_text_put(name, dwarf_diename(entry));
    else
        put_shortened(name, dwarf_diename(entry));
}
