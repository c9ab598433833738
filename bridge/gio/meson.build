ferry_sources += files(
  'ferry-gio-call.c',
  'ferry-gio-task.c',
  'ferry-streams.c',
)
