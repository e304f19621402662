/* One unit of work, as a stream queues it and a graph node holds it. */
#pragma once
#include "sim/driver/call.h"

/* The kinds that a graph shows have the numbers of their node types. */
enum cg_sim_work_kind {
    CG_SIM_WORK_KERNEL = CU_GRAPH_NODE_TYPE_KERNEL,
    CG_SIM_WORK_COPY = CU_GRAPH_NODE_TYPE_MEMCPY,
    CG_SIM_WORK_MEMSET = CU_GRAPH_NODE_TYPE_MEMSET,
    CG_SIM_WORK_HOST = CU_GRAPH_NODE_TYPE_HOST,
    CG_SIM_WORK_GRAPH = CU_GRAPH_NODE_TYPE_GRAPH,
    CG_SIM_WORK_EMPTY = CU_GRAPH_NODE_TYPE_EMPTY,
    CG_SIM_WORK_WAIT_EVENT = CU_GRAPH_NODE_TYPE_WAIT_EVENT,
    CG_SIM_WORK_RECORD_EVENT = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
    CG_SIM_WORK_ALLOCATE = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
    CG_SIM_WORK_RELEASE = CU_GRAPH_NODE_TYPE_MEM_FREE,
    CG_SIM_WORK_VALUE = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
    CG_SIM_WORK_CALLBACK = 100,
    CG_SIM_WORK_WAIT_MARK,
};

/* The moment at which a stream has completed `count` units. No stream means long past. */
struct cg_sim_mark {
    CUstream stream;
    uint64_t count;
};

/* One end of a copy, reduced to addresses. */
struct cg_sim_side {
    uintptr_t start;
    size_t pitch, slice_pitch;
    enum cg_sim_memory {
        CG_SIM_SIDE_PAGEABLE,
        CG_SIM_SIDE_REGISTERED,
        CG_SIM_SIDE_PINNED,
        CG_SIM_SIDE_MANAGED,
        CG_SIM_SIDE_DEVICE
    } memory;
};

struct cg_sim_copy {
    CUDA_MEMCPY3D given;
    struct cg_sim_side to, from;
    void *staged; /* owned: the source as it was at the call */
};

struct cg_sim_memset {
    CUDA_MEMSET_NODE_PARAMS given;
    struct cg_sim_side to;
};

/* What a test has arranged for a kernel to do. */
struct cg_sim_effect {
    CUresult fault;
    uintptr_t address;
    size_t count;
    unsigned char byte;
};

struct cg_sim_launch {
    CUDA_KERNEL_NODE_PARAMS_v2 given;
    struct cg_sim_effect effect;
};

struct cg_sim_value {
    struct cg_sim_side at;
    uint64_t value;
    unsigned bytes, comparison;
    bool is_wait;
};

struct cg_sim_callback {
    CUstreamCallback function;
    CUstream handle;
    void *argument;
};

struct cg_sim_release {
    uintptr_t start;
    uint64_t id;
};

struct cg_sim_work {
    enum cg_sim_work_kind kind;
    union {
        struct cg_sim_copy copy;
        struct cg_sim_memset memset;
        struct cg_sim_launch launch;
        struct cg_sim_value value;
        struct cg_sim_callback callback;
        struct cg_sim_release release;
        struct cg_sim_mark mark;
        CUDA_HOST_NODE_PARAMS host;
        CUgraph graph;
        CUevent event;
    };
};

/* Each checks the program's parameters as the real driver would, and fills in `work`. */
CUresult cg_sim_work_copy(struct cg_sim_work *work, const CUDA_MEMCPY3D *given);
CUresult cg_sim_work_memset(struct cg_sim_work *work, const CUDA_MEMSET_NODE_PARAMS *given);
CUresult cg_sim_work_kernel(struct cg_sim_work *work, const CUDA_KERNEL_NODE_PARAMS_v2 *given);
CUresult cg_sim_work_host(struct cg_sim_work *work, const CUDA_HOST_NODE_PARAMS *given);

/* Hands the effect that this thread has arranged, if any, to a launch. */
void cg_sim_launch_take_effect(struct cg_sim_launch *launch);
