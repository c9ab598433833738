ferry_sources += files(
  'ferry-gio-call.c',
  'ferry-gio-task.c',
  'ferry-stream-call.c',
  'ferry-streams.c',
)
