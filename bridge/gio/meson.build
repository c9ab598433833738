ferry_headers += [
  'bridge/gio/ferry-gio.h',
  'bridge/gio/ferry-streams.h',
]
