ferry_headers += [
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
]

ferry_sources += files(
  'ferry-error.c',
)

subdir('compose')
