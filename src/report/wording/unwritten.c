/* The sentences for copies of bytes that nothing has written. The access is those bytes. */
#include "report/wording/phrases.h"

void cg_word_unwritten(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_format(text, "%s reads ", call);
    cg_phrase_bytes(text, finding->access.bytes);
    cg_text_put(text, " of ");
    cg_phrase_buffer(text, &finding->buffer);
    cg_text_put(text, " that nothing has written.\n");
    if (finding->problem == CG_UPLOAD_OF_CAPACITY)
        cg_text_put(text, "They are a std::vector's spare capacity: copy size() elements.\n");
    if (finding->problem == CG_DOWNLOAD_OF_UNWRITTEN)
        cg_text_put(text, "No copy, memset or kernel was given the block, and fresh device memory "
                          "need not be zero.\n");
}
