/* Streams, events and waits, as facts about order. */
#pragma once

#include "hooks/cuda/hook.h"

/* Sets the hook's stream fields. Always true, like the other `before` handlers here. */
bool cg_hook_use_stream(struct cg_hook *hook, CUstream handle);

CUcontext cg_current_context(void);

void cg_after_stream_create(struct cg_hook *hook, const CUstream *handle, unsigned flags);
bool cg_on_stream_destroy(struct cg_hook *hook, CUstream handle);
enum cg_wait_form {
    CG_WAIT,
    CG_QUERY
};

bool cg_on_wait(struct cg_hook *hook, enum cg_wait_form form);
void cg_after_stream_wait(struct cg_hook *hook);
void cg_after_context_wait(struct cg_hook *hook, CUcontext context);

void cg_after_event_create(struct cg_hook *hook, const CUevent *event, unsigned flags);
void cg_after_record(struct cg_hook *hook, CUstream handle, CUevent event);
void cg_after_wait_event(struct cg_hook *hook, CUstream handle, CUevent event);
void cg_stream_follows(const struct cg_hook *hook, struct cg_event_mark mark);
void cg_after_context_waits_for_event(struct cg_hook *hook, CUcontext handle);
/* For one that is destroyed, or recorded at no stream's end: a wait for it may cover anything. */
bool cg_forget_event(CUevent event);
bool cg_on_event_wait(struct cg_hook *hook, enum cg_wait_form form, CUevent first, CUevent last);
void cg_after_event_wait(struct cg_hook *hook);
