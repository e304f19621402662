/* The sentences for leaks. The detail is the library that made the allocation, if one did. */
#include "report/wording/phrases.h"

void cg_word_leak(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    uint64_t blocks = finding->leak.blocks;
    if (finding->buffer.space == CG_SPACE_HANDLE) {
        cg_text_format(text, "%lu handles", blocks);
    } else {
        cg_phrase_bytes(text, finding->leak.bytes);
        cg_text_format(text, " in %lu %s block%s", blocks, cg_space_names[finding->buffer.space],
                       cg_plural(blocks));
    }
    cg_text_format(text, " from %s %s.\n", call,
                   finding->leak.is_unreachable ? "were lost: no pointer to them remains"
                                                : "were never released");
    if (finding->detail)
        cg_text_format(text, "They were allocated inside %s.\n", finding->detail);
    if (finding->problem == CG_LEAK)
        cg_text_put(text, finding->strength == CG_PROVEN
                              ? "This site lost blocks again and again while the program ran.\n"
                              : "cuguard could not prove repeated loss, so this may be a pool that "
                                "was kept until exit.\n");
    else if (finding->strength != CG_PROVEN)
        cg_text_put(text, "A destructor may have released them after the CUDA runtime shut down, "
                          "which cuguard cannot see.\n");
}
