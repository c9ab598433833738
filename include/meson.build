# This folder is the tree of installed headers. Programs may name their paths, so none ever moves.
header_paths = [
  'runtime/ferry-types.h',
  'runtime/ferry-counters.h',
  'runtime/ferry-error.h',
  'runtime/ferry-runtime.h',
  'runtime/future/ferry-future.h',
  'runtime/future/ferry-promise.h',
  'runtime/pool/ferry-job.h',
  'runtime/scope/ferry-handle.h',
  'runtime/scope/ferry-scope.h',
  'runtime/sync/ferry-channel.h',
  'runtime/task/ferry-task.h',
  'runtime/time/ferry-time.h',
  'runtime/wait/ferry-current.h',
  'runtime/compose/ferry-interval.h',
  'runtime/compose/ferry-join-set.h',
  'runtime/compose/ferry-select.h',
  'runtime/compose/ferry-semaphore.h',
  'runtime/compose/ferry-wait-fd.h',
  'runtime/debug/ferry-dump.h',
  'bridge/ferry-block.h',
  'bridge/ferry-deliver.h',
  'bridge/gio/ferry-gio.h',
  'bridge/gio/ferry-streams.h',
  'bridge/http/ferry-http.h',
  'bridge/http/ferry-http-cache.h',
  'bridge/http/ferry-http-client.h',
  'bridge/http/ferry-http-cookie.h',
  'bridge/http/ferry-http-error.h',
  'bridge/http/ferry-http-event.h',
  'bridge/http/ferry-http-interceptor.h',
  'bridge/http/ferry-http-request.h',
  'bridge/http/ferry-http-response.h',
  'bridge/http/ferry-http-sign-in.h',
  'bridge/http/ferry-web-socket.h',
  'plugins/ferry-call.h',
  'plugins/ferry-extension-set.h',
  'plugins/ferry-hook-outcome.h',
  'plugins/ferry-isolation.h',
  'plugins/ferry-invocation.h',
  'plugins/ferry-plugin.h',
  'plugins/ferry-plugin-error.h',
  'plugins/ferry-plugin-host.h',
]

ferry_headers = files(header_paths)
public_inc = include_directories('.')

version_parts = meson.project_version().split('.')
umbrella_includes = []
foreach header : header_paths
  umbrella_includes += '#include "@0@"'.format(header)
endforeach

ferry_h = configure_file(
  input: 'ferry.h.in',
  output: 'ferry.h',
  configuration: {
    'INCLUDES': '\n'.join(umbrella_includes),
    'MAJOR_VERSION': version_parts[0],
    'MINOR_VERSION': version_parts[1],
    'MICRO_VERSION': version_parts[2],
  },
  install: standalone,
  install_dir: get_option('includedir') / api_name,
)
if standalone
  install_headers(header_paths, subdir: api_name, preserve_path: true)
endif
