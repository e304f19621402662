/* The errors that driver and runtime share. Both give each the same number and text. */
#pragma once

#define CG_SIM_ERRORS(X)                                                                           \
    X(CUDA_SUCCESS, cudaSuccess, "no error")                                                       \
    X(CUDA_ERROR_INVALID_VALUE, cudaErrorInvalidValue, "invalid argument")                         \
    X(CUDA_ERROR_OUT_OF_MEMORY, cudaErrorMemoryAllocation, "out of memory")                        \
    X(CUDA_ERROR_NOT_INITIALIZED, cudaErrorInitializationError, "initialization error")            \
    X(CUDA_ERROR_DEINITIALIZED, cudaErrorCudartUnloading, "driver shutting down")                  \
    X(CUDA_ERROR_NO_DEVICE, cudaErrorNoDevice, "no CUDA-capable device is detected")               \
    X(CUDA_ERROR_INVALID_DEVICE, cudaErrorInvalidDevice, "invalid device ordinal")                 \
    X(CUDA_ERROR_INVALID_CONTEXT, cudaErrorDeviceUninitialized, "invalid device context")          \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, cudaErrorNoKernelImageForDevice,                               \
      "no kernel image is available for execution on the device")                                  \
    X(CUDA_ERROR_ECC_UNCORRECTABLE, cudaErrorECCUncorrectable,                                     \
      "uncorrectable ECC error encountered")                                                       \
    X(CUDA_ERROR_UNSUPPORTED_LIMIT, cudaErrorUnsupportedLimit,                                     \
      "limit is not supported on this architecture")                                               \
    X(CUDA_ERROR_INVALID_HANDLE, cudaErrorInvalidResourceHandle, "invalid resource handle")        \
    X(CUDA_ERROR_ILLEGAL_STATE, cudaErrorIllegalState,                                             \
      "the operation cannot be performed in the present state")                                    \
    X(CUDA_ERROR_NOT_FOUND, cudaErrorSymbolNotFound, "named symbol not found")                     \
    X(CUDA_ERROR_NOT_READY, cudaErrorNotReady, "device not ready")                                 \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, cudaErrorIllegalAddress,                                         \
      "an illegal memory access was encountered")                                                  \
    X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, cudaErrorLaunchOutOfResources,                           \
      "too many resources requested for launch")                                                   \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, cudaErrorLaunchTimeout,                                           \
      "the launch timed out and was terminated")                                                   \
    X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, cudaErrorPeerAccessAlreadyEnabled,                   \
      "peer access is already enabled")                                                            \
    X(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, cudaErrorPeerAccessNotEnabled,                           \
      "peer access has not been enabled")                                                          \
    X(CUDA_ERROR_CONTEXT_IS_DESTROYED, cudaErrorContextIsDestroyed, "context is destroyed")        \
    X(CUDA_ERROR_ASSERT, cudaErrorAssert, "device-side assert triggered")                          \
    X(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, cudaErrorHostMemoryAlreadyRegistered,             \
      "part or all of the requested memory range is already mapped")                               \
    X(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, cudaErrorHostMemoryNotRegistered,                     \
      "pointer does not correspond to a registered memory region")                                 \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, cudaErrorHardwareStackError, "hardware stack error")        \
    X(CUDA_ERROR_ILLEGAL_INSTRUCTION, cudaErrorIllegalInstruction,                                 \
      "an illegal instruction was encountered")                                                    \
    X(CUDA_ERROR_MISALIGNED_ADDRESS, cudaErrorMisalignedAddress, "misaligned address")             \
    X(CUDA_ERROR_INVALID_ADDRESS_SPACE, cudaErrorInvalidAddressSpace,                              \
      "operation not supported on global/shared address space")                                    \
    X(CUDA_ERROR_INVALID_PC, cudaErrorInvalidPc, "invalid program counter")                        \
    X(CUDA_ERROR_LAUNCH_FAILED, cudaErrorLaunchFailure, "unspecified launch failure")              \
    X(CUDA_ERROR_NOT_PERMITTED, cudaErrorNotPermitted, "operation not permitted")                  \
    X(CUDA_ERROR_NOT_SUPPORTED, cudaErrorNotSupported, "operation not supported")                  \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cudaErrorStreamCaptureUnsupported,                    \
      "operation not permitted when stream is capturing")                                          \
    X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cudaErrorStreamCaptureInvalidated,                    \
      "operation failed due to a previous error during capture")                                   \
    X(CUDA_ERROR_STREAM_CAPTURE_MERGE, cudaErrorStreamCaptureMerge,                                \
      "operation would merge separate captures")                                                   \
    X(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, cudaErrorStreamCaptureUnmatched,                        \
      "capture was not ended in the stream that began it")                                         \
    X(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, cudaErrorStreamCaptureUnjoined,                          \
      "capturing stream has unjoined work")                                                        \
    X(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, cudaErrorStreamCaptureIsolation,                        \
      "dependency created on uncaptured work in another stream")                                   \
    X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, cudaErrorStreamCaptureImplicit,                          \
      "the legacy stream would depend on a capturing blocking stream")                             \
    X(CUDA_ERROR_CAPTURED_EVENT, cudaErrorCapturedEvent,                                           \
      "the event was last recorded in a capturing stream")                                         \
    X(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, cudaErrorStreamCaptureWrongThread,                   \
      "the capture belongs to another thread")                                                     \
    X(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, cudaErrorGraphExecUpdateFailure,                       \
      "the graph update was not performed")                                                        \
    X(CUDA_ERROR_UNKNOWN, cudaErrorUnknown, "unknown error")
