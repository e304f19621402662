# A stand-in driver and runtime, under the names of the real ones.
simulator_defaults = {
  'include_directories': include_directories('..'),
  'dependencies': [cuda_headers, dependency('threads')],
  'install': true,
  'install_dir': private_libdir / 'sim',
}
# Reports name the runtime function that was called, so it must keep its frame.
simulator_arguments = ['-Wno-deprecated-declarations', '-fno-optimize-sibling-calls']
# Both leave threads or exit handlers behind, so neither may be unloaded.
simulator_link_arguments = ['-Wl,-Bsymbolic', '-Wl,-z,nodelete']

simulator_driver = shared_library('cuda',
  files(
    'driver/array.c', 'driver/block.c', 'driver/call.c', 'driver/capture.c', 'driver/context.c',
    'driver/copy.c', 'driver/device.c', 'driver/dma.c', 'driver/engine.c', 'driver/event.c',
    'driver/exec.c', 'driver/graph.c', 'driver/host.c', 'driver/image.c', 'driver/launch.c',
    'driver/library.c', 'driver/memory.c', 'driver/memset.c', 'driver/pointer.c', 'driver/pool.c',
    'driver/queue.c', 'driver/range.c', 'driver/resolver.c', 'driver/space.c', 'driver/store.c',
    'driver/stream.c', 'driver/transfer.c', 'driver/vmm.c'),
  soversion: '1',
  c_args: simulator_arguments,
  link_args: simulator_link_arguments
    + ['-Wl,--version-script=' + meson.current_source_dir() / 'driver/exports.map'],
  link_depends: 'driver/exports.map',
  kwargs: simulator_defaults)

toolkit_version = cc.get_define('CUDA_VERSION', prefix: '#include <cuda.h>',
  dependencies: cuda_headers)
toolkit_major = (toolkit_version.to_int() / 1000).to_string()
runtime_exports = configure_file(input: 'runtime/exports.map.in', output: 'runtime.map',
  configuration: {'MAJOR': toolkit_major})

simulator_runtime = shared_library('cudart',
  files(
    'runtime/copy.c', 'runtime/device.c', 'runtime/error.c', 'runtime/graph.c',
    'runtime/launch.c', 'runtime/memory.c', 'runtime/registry.c', 'runtime/start.c',
    'runtime/stream.c'),
  soversion: toolkit_major,
  c_args: simulator_arguments,
  link_args: simulator_link_arguments
    + ['-Wl,--version-script=' + meson.current_build_dir() / 'runtime.map'],
  link_depends: runtime_exports,
  kwargs: simulator_defaults)
