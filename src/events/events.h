/* What the hooks tell the checks, but for handles.h. A hook asks before a call, and tells
 * afterwards; the files of this folder say which checks hear each event, and in what order. */
#pragma once

#include "asan/asan.h"
#include "model/copy.h"
#include "model/graph.h"
#include "model/launch.h"
#include "model/libc_call.h"
#include "model/message.h"
#include "model/tensor.h"
#include <signal.h>

/* Memory: memory.c */

/* For a pinned or a managed block. */
enum cg_page_room cg_event_will_allocate_for_host(const struct cg_call *call);
/* True if the block is to have a guard. */
bool cg_event_will_allocate_pooled(const struct cg_call *call);
/* The model gives kind, base, reserved and wasted bytes, owner, and the block's size and space.
 * Returns the address for the program; 0 if a padded block could not be recorded, and must be given
 * back. */
uintptr_t cg_event_allocated(const struct cg_call *call, struct cg_cuda_block *model);
/* With the driver's answer. `result` is where the call stores the address. */
void cg_event_allocation_returned(const struct cg_call *call, int error, enum cg_space space,
                                  size_t bytes, const void *result);
/* Returns whether memory was given back, so that another try may work. */
bool cg_event_out_of_memory(const struct cg_call *call);

enum cg_release_answer {
    CG_RELEASE_GO,   /* the driver is to release `address` */
    CG_RELEASE_HELD, /* quarantined, after the wait that the call implies */
    CG_RELEASE_REFUSED
};

enum cg_release_answer cg_event_will_release(const struct cg_call *call,
                                             struct cg_release *release);
void cg_event_release_returned(const struct cg_call *call, const struct cg_release *release,
                               int error);
void cg_event_will_unmap(const struct cg_call *call, uintptr_t start, size_t bytes);
void cg_event_will_unload(void *module);
void cg_event_texture_made(uintptr_t address);
/* Another process or a network card may get to write there. Their libraries ask about it first. */
void cg_event_may_be_shared(uintptr_t address);

/* Round a call that may end a context. The second takes the result of the first. */
struct cg_cuda_block *cg_event_context_may_end(const struct cg_call *call, void *context);
void cg_event_context_settled(const struct cg_call *call, struct cg_cuda_block *claimed,
                              bool has_ended);

/* Host memory: host.c */

/* Connects to the guarded heap, which raises its own events. */
void cg_events_hear_heap(void);
/* For an address that is no block of the guarded heap. False drops the call. */
bool cg_event_will_free_foreign(uintptr_t address, const struct cg_caller *caller);
void cg_event_malloc_failed(size_t bytes, cg_site site);
void cg_event_pages_unmapped(const struct cg_call *call, uintptr_t start, size_t bytes);
/* A function that used the buffer in a copy has returned. */
void cg_event_function_returned(uintptr_t buffer, cg_site site);

/* Both return 0 or an errno value. The block has start, size, back guard and name. */
int cg_event_declared(const struct cg_call *call, struct cg_block block);
int cg_event_undeclared(const struct cg_call *call, uintptr_t start, bool is_freed);

/* A framework's pools: tensors.c */

/* Bytes go to a user that cuguard has not been told about. */
void cg_event_pool_lent(uintptr_t start, size_t room);
/* A pool has taken memory from what may be another pool. */
void cg_event_pool_grew(uintptr_t start, size_t bytes);
/* The block has start, size and site. The room is 0 if it is not known. */
void cg_event_tensor_made(struct cg_tensor tensor, bool is_capturing);
/* With `forgets`, later use of the bytes is no finding. */
void cg_event_tensor_freed(uintptr_t start, cg_site site, bool forgets);

/* Calls of libc: libc.c. Each may stop the call, and leaves errno alone. */

/* Returns how many of the bytes the call may use. */
size_t cg_event_will_touch(struct cg_libc_call *call, struct cg_access access);
size_t cg_event_will_compare(struct cg_libc_call *call, const void *one, const void *other,
                             size_t bytes);
/* Returns how many elements precede the one sought, within the limit and the buffer. */
size_t cg_event_will_scan(struct cg_libc_call *call, const struct cg_scan *scan);
/* Round a call that writes up to a limit. */
void cg_event_will_fill(struct cg_libc_call *call, const void *to, size_t limit);
void cg_event_filled(struct cg_libc_call *call, const struct cg_fill *fill);

/* Queued work: work.c */

/* False if the copy must not run; it has been reported. */
bool cg_event_will_copy(const struct cg_call *call, struct cg_transfer *transfer);
/* For a call that makes one copy. */
void cg_event_copied(const struct cg_call *call, const struct cg_transfer *transfer);
/* For each of a batch or a graph, which have one moment. */
void cg_event_copy_queued(const struct cg_call *call, struct cg_transfer *transfer,
                          uint64_t moment);
/* Returns whether that copy explains the error. If none of the call's does, the call was refused.
 */
bool cg_event_copy_failed(const struct cg_call *call, const struct cg_transfer *transfer,
                          int error);

/* Before a result is stored, and before a launch's arguments are read. False stops the call. */
bool cg_event_will_return(const struct cg_call *call, void *result, size_t bytes);
bool cg_event_will_read_list(const struct cg_call *call, void *const *list, const uint16_t *sizes,
                             size_t count);
void cg_event_will_launch(const struct cg_call *call, struct cg_launch *launch);
/* Returns its moment. */
uint64_t cg_event_launched(const struct cg_call *call, const struct cg_launch *launch);
void cg_event_launch_failed(const struct cg_call *call, int error, const unsigned grid[3],
                            const unsigned threads[3]);
void cg_event_graph_changed(void);
/* Before the launch of a graph that is new or changed. */
void cg_event_will_run_branches(const struct cg_call *call, const struct cg_graph *graph);
void cg_event_will_write_value(const struct cg_call *call);
/* Work that may wait for the host, or write to memory that cuguard does not know. */
void cg_event_gate_queued(const struct cg_call *call);

/* A query waits for nothing. A call with no stream waits for any. */
void cg_event_will_wait(const struct cg_call *call, bool is_query);
/* The order has learnt of completed work; with `is_partly_unseen`, not of all. */
void cg_event_completed(const struct cg_call *call, bool is_partly_unseen);
/* On the driver's thread, where no driver entry may be called. */
void cg_event_host_function_reached(uint64_t moment);
void cg_event_host_function_returned(void);

/* The driver refused a call that had work for it. */
void cg_event_call_refused(const struct cg_call *call, int error, size_t bytes);
/* At the end of any call that returns an error. */
void cg_event_call_failed(const struct cg_call *call, int error);

enum {
    CG_CALLS_A_ROUND = 64
};

/* After that many calls of a thread. */
void cg_event_round_of_calls(const struct cg_call *call);

/* MPI and NCCL: messages.c */

void cg_event_mpi_is_used(void);
/* Comes first for every message. It locates the parts, and drops those that are out of bounds. The
 * call is never refused: its peers would hang. A persistent request and a stream's work start
 * later. */
void cg_event_will_pass(struct cg_call *call, struct cg_message *message, bool starts_now);
/* After a call that may have completed a receive. */
void cg_event_messages_arrived(void);
void cg_event_request_made(const struct cg_call *call, const struct cg_message *message,
                           uintptr_t request);
/* Round NCCL's launch in the call's stream. */
void cg_event_will_queue_collective(const struct cg_call *call, const struct cg_message *message);
void cg_event_collective_queued(const struct cg_call *call, const struct cg_message *message,
                                uint64_t moment);

/* The process: process.c */

/* Their signals will reach cuguard, whatever handlers and masks the program sets. */
void cg_event_traps_are_handled(void);
void cg_event_first_cuda_call(void);
/* For one thread to raise, a few times a second. */
void cg_event_tick(void);
/* By the program's wish, or before it ends without its exit handlers. */
void cg_event_check_all(const struct cg_call *call);
/* The runtime is about to shut the driver down. */
void cg_event_driver_will_end(bool may_call_driver);
/* After that, from code that may be the runtime's. */
void cg_event_late_call(const struct cg_caller *caller);
void cg_event_destructors_done(void);
void cg_event_forked(void);

/* These are signal-safe. The first is true if the access can now be repeated; the second, if it
 * made a finding. */
bool cg_event_trapped(const struct cg_crash *trap, const siginfo_t *info);
bool cg_event_bad_access(const struct cg_crash *crash);
void cg_event_crashed(const struct cg_crash *crash);
void cg_event_asan_reported(const struct cg_asan_error *error);
