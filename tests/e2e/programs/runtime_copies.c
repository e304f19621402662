/* Every family of copy and memset in the runtime API. A scenario's name starts with its call. */
#include "operands.h"

#include <cuda_runtime_api.h>

#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost

static const struct cudaExtent volume = {WIDTH, HEIGHT, DEPTH};

static struct cudaPitchedPtr pitched(void *base) {
    return (struct cudaPitchedPtr){base, PITCH, WIDTH, HEIGHT};
}

static struct cudaMemcpy3DParms volume_copy(void *to, void *from, enum cudaMemcpyKind kind) {
    return (struct cudaMemcpy3DParms){
        .srcPtr = pitched(from), .dstPtr = pitched(to), .extent = volume, .kind = kind};
}

static struct cudaMemcpy3DPeerParms peer_volume_copy(void *to, void *from) {
    return (struct cudaMemcpy3DPeerParms){
        .srcPtr = pitched(from), .dstPtr = pitched(to), .extent = volume};
}

SCENARIO(cudaMemcpy_down) {
    void *to = destination(HEAP, BYTES);
    void *from = source(DEVICE, BYTES);
    TRY(cudaMemcpy(to, from, BYTES, DOWN)); // @here
}

SCENARIO(cudaMemcpy_up) {
    void *to = destination(DEVICE, BYTES);
    void *from = source(HEAP, BYTES);
    TRY(cudaMemcpy(to, from, BYTES, UP)); // @here
}

SCENARIO(cudaMemcpy_on_device) {
    void *to = destination(DEVICE, BYTES);
    void *from = source(DEVICE, BYTES);
    TRY(cudaMemcpy(to, from, BYTES, cudaMemcpyDeviceToDevice)); // @here
}

SCENARIO(cudaMemcpy_on_host) {
    void *to = destination(HEAP, BYTES);
    void *from = source(HEAP, BYTES);
    TRY(cudaMemcpy(to, from, BYTES, cudaMemcpyHostToHost)); // @here
}

SCENARIO(cudaMemcpy_inferred) {
    void *to = destination(HEAP, BYTES);
    void *from = source(MANAGED, BYTES);
    TRY(cudaMemcpy(to, from, BYTES, cudaMemcpyDefault)); // @here
}

SCENARIO(cudaMemcpyAsync_down) {
    void *to = destination(PINNED, BYTES);
    void *from = source(DEVICE, BYTES);
    TRY(cudaMemcpyAsync(to, from, BYTES, DOWN, stream)); // @here
}

SCENARIO(cudaMemcpyAsync_up) {
    void *to = destination(DEVICE, BYTES);
    void *from = source(PINNED, BYTES);
    TRY(cudaMemcpyAsync(to, from, BYTES, UP, 0)); // @here
}

SCENARIO(cudaMemcpyAsync_inferred) {
    void *to = destination(MANAGED, BYTES);
    void *from = source(HEAP, BYTES);
    TRY(cudaMemcpyAsync(to, from, BYTES, cudaMemcpyDefault, cudaStreamPerThread)); // @here
}

SCENARIO(cudaMemcpy2D) {
    void *to = destination(HEAP, SPAN_2D);
    void *from = source(DEVICE, SPAN_2D);
    TRY(cudaMemcpy2D(to, PITCH, from, PITCH, WIDTH, HEIGHT, DOWN)); // @here
}

SCENARIO(cudaMemcpy2DAsync) {
    void *to = destination(DEVICE, SPAN_2D);
    void *from = source(PINNED, SPAN_2D);
    TRY(cudaMemcpy2DAsync(to, PITCH, from, PITCH, WIDTH, HEIGHT, UP, stream)); // @here
}

SCENARIO(cudaMemcpy2DToArray) {
    cudaArray_t to = (cudaArray_t)filled_array(WIDTH, HEIGHT, 0);
    void *from = source(HEAP, SPAN_2D);
    TRY(cudaMemcpy2DToArray(to, 0, 0, from, PITCH, WIDTH, HEIGHT, UP)); // @here
}

SCENARIO(cudaMemcpy2DToArrayAsync) {
    cudaArray_t to = (cudaArray_t)filled_array(WIDTH, HEIGHT, 0);
    void *from = source(PINNED, SPAN_2D);
    TRY(cudaMemcpy2DToArrayAsync(to, 0, 0, from, PITCH, WIDTH, HEIGHT, UP, stream)); // @here
}

SCENARIO(cudaMemcpy2DFromArray) {
    void *to = destination(HEAP, SPAN_2D);
    cudaArray_t from = (cudaArray_t)filled_array(WIDTH, HEIGHT, 0);
    TRY(cudaMemcpy2DFromArray(to, PITCH, from, 0, 0, WIDTH, HEIGHT, DOWN)); // @here
}

SCENARIO(cudaMemcpy2DFromArrayAsync) {
    void *to = destination(PINNED, SPAN_2D);
    cudaArray_t from = (cudaArray_t)filled_array(WIDTH, HEIGHT, 0);
    TRY(cudaMemcpy2DFromArrayAsync(to, PITCH, from, 0, 0, WIDTH, HEIGHT, DOWN, stream)); // @here
}

SCENARIO(cudaMemcpy3D) {
    void *to = destination(HEAP, SPAN_3D);
    void *from = source(DEVICE, SPAN_3D);
    struct cudaMemcpy3DParms copy = volume_copy(to, from, DOWN);
    TRY(cudaMemcpy3D(&copy)); // @here
}

SCENARIO(cudaMemcpy3DAsync) {
    void *to = destination(DEVICE, SPAN_3D);
    void *from = source(PINNED, SPAN_3D);
    struct cudaMemcpy3DParms copy = volume_copy(to, from, UP);
    TRY(cudaMemcpy3DAsync(&copy, stream)); // @here
}

SCENARIO(cudaMemcpyPeer) {
    void *to = destination(DEVICE, BYTES);
    void *from = source(DEVICE, BYTES);
    TRY(cudaMemcpyPeer(to, 0, from, 0, BYTES)); // @here
}

SCENARIO(cudaMemcpyPeerAsync) {
    void *to = destination(DEVICE, BYTES);
    void *from = source(DEVICE, BYTES);
    TRY(cudaMemcpyPeerAsync(to, 0, from, 0, BYTES, stream)); // @here
}

SCENARIO(cudaMemcpy3DPeer) {
    void *to = destination(DEVICE, SPAN_3D);
    void *from = source(DEVICE, SPAN_3D);
    struct cudaMemcpy3DPeerParms copy = peer_volume_copy(to, from);
    TRY(cudaMemcpy3DPeer(&copy)); // @here
}

SCENARIO(cudaMemcpy3DPeerAsync) {
    void *to = destination(DEVICE, SPAN_3D);
    void *from = source(DEVICE, SPAN_3D);
    struct cudaMemcpy3DPeerParms copy = peer_volume_copy(to, from);
    TRY(cudaMemcpy3DPeerAsync(&copy, stream)); // @here
}

SCENARIO(cudaMemcpyBatchAsync) {
    void *to = destination(PINNED, BYTES);
    void *from = source(DEVICE, BYTES);
    void *tos[] = {to, (char *)to + WIDTH};
    const void *froms[] = {from, (char *)from + WIDTH};
    size_t sizes[] = {WIDTH, BYTES - WIDTH}, first = 0;
    struct cudaMemcpyAttributes how = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    TRY(cudaMemcpyBatchAsync(tos, froms, sizes, 2, &how, &first, 1, stream)); // @here
}

SCENARIO(cudaMemcpy3DBatchAsync) {
    void *to = destination(PINNED, SPAN_3D);
    void *from = source(DEVICE, SPAN_3D);
    struct cudaMemcpy3DBatchOp copy = {
        .src = {.type = cudaMemcpyOperandTypePointer, .op.ptr = {from, PITCH, HEIGHT}},
        .dst = {.type = cudaMemcpyOperandTypePointer, .op.ptr = {to, PITCH, HEIGHT}},
        .extent = volume,
        .srcAccessOrder = cudaMemcpySrcAccessOrderStream,
    };
    TRY(cudaMemcpy3DBatchAsync(1, &copy, 0, stream)); // @here
}

SCENARIO(cudaMemset) {
    void *to = destination(DEVICE, BYTES);
    TRY(cudaMemset(to, FILL, BYTES)); // @here
}

SCENARIO(cudaMemset_managed) {
    void *to = destination(MANAGED, BYTES);
    TRY(cudaMemset(to, FILL, BYTES)); // @here
}

SCENARIO(cudaMemsetAsync) {
    void *to = destination(PINNED, BYTES);
    TRY(cudaMemsetAsync(to, FILL, BYTES, stream)); // @here
}

SCENARIO(cudaMemset2D) {
    void *to = destination(DEVICE, SPAN_2D);
    TRY(cudaMemset2D(to, PITCH, FILL, WIDTH, HEIGHT)); // @here
}

SCENARIO(cudaMemset2DAsync) {
    void *to = destination(DEVICE, SPAN_2D);
    TRY(cudaMemset2DAsync(to, PITCH, FILL, WIDTH, HEIGHT, stream)); // @here
}

SCENARIO(cudaMemset3D) {
    void *to = destination(DEVICE, SPAN_3D);
    TRY(cudaMemset3D(pitched(to), FILL, volume)); // @here
}

SCENARIO(cudaMemset3DAsync) {
    void *to = destination(DEVICE, SPAN_3D);
    TRY(cudaMemset3DAsync(pitched(to), FILL, volume, stream)); // @here
}
