ferry_headers += [
  'bridge/gio/ferry-gio.h',
  'bridge/gio/ferry-streams.h',
]

ferry_sources += files(
  'ferry-gio-call.c',
  'ferry-gio-task.c',
  'ferry-streams.c',
)
