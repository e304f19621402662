cuda_hook_sources = files(
  'cuda/allocation.c',
  'cuda/capture.c',
  'cuda/context.c',
  'cuda/copy.c',
  'cuda/entries.c',
  'cuda/graph.c',
  'cuda/graph_edges.c',
  'cuda/handle.c',
  'cuda/hook.c',
  'cuda/host_work.c',
  'cuda/kernel.c',
  'cuda/library.c',
  'cuda/lookup.c',
  'cuda/query.c',
  'cuda/recorded.c',
  'cuda/results.c',
  'cuda/services.c',
  'cuda/shape.c',
  'cuda/side_stream.c',
  'cuda/stream.c',
)
cuda_hooks_part = static_library('cuda_hooks', cuda_hook_sources, dependencies: cuda_headers,
  kwargs: part_defaults)

python_hook_sources = files(
  'python/cupy.c',
  'python/flush.c',
  'python/interpreter.c',
  'python/small_buffers.c',
  'python/torch.c',
)
python_hooks_part = static_library('python_hooks', python_hook_sources, dependencies: cuda_headers,
  kwargs: part_defaults)

message_hook_sources = files(
  'messages/attach.c',
  'messages/entries.c',
  'messages/mpi.c',
  'messages/mpi_abi.c',
  'messages/nccl.c',
  'messages/operands.c',
)
message_hooks_part = static_library('message_hooks', message_hook_sources,
  dependencies: cuda_headers, kwargs: part_defaults)

entry_sources = files(
  'libc/bytes.c',
  'libc/call.c',
  'libc/formatting.c',
  'libc/fortify.c',
  'libc/function_exit.c',
  'libc/input_output.c',
  'libc/loader.c',
  'libc/malloc.c',
  'libc/malloc_tuning.c',
  'libc/mappings.c',
  'libc/new.c',
  'libc/strings.c',
  'process/api.c',
  'process/ending.c',
  'process/exec.c',
  'process/fatal.c',
  'process/inheritance.c',
  'process/monitor.c',
  'process/process.c',
  'process/signal_mask.c',
  'process/signals.c',
  'process/termination.c',
  'process/threads.c',
)

library_parts = [cuda_hooks_part, events_part, check_part, model_part, canary_part, heap_part,
                 asan_part, trap_part, memory_part, report_part, symbols_part, base_part]

# Named in full, since libcuguard.so is a linker script and not the usual link to it. It is never
# unloaded: exit handlers, signal handlers and live blocks all point into it.
cuguard_library = shared_library('cuguard', entry_sources,
  name_suffix: 'so.0',
  c_args: library_arguments,
  include_directories: internal_includes,
  gnu_symbol_visibility: 'hidden',
  link_whole: [message_hooks_part, python_hooks_part, library_parts],
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now'],
  install: true)

link_object = custom_target('cuguard-link.o',
  input: static_library('link', 'link.c', kwargs: part_defaults).extract_all_objects(recursive: false),
  output: 'cuguard-link.o',
  command: [find_program('cp'), '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('libdir'))

fs.copyfile('libcuguard.so.in', 'libcuguard.so', install: true, install_dir: get_option('libdir'))
fs.copyfile('python/cupy_pools.py', install: true, install_dir: private_libdir)
