ferry_headers += [
  'plugins/ferry-call.h',
  'plugins/ferry-outcome.h',
  'plugins/ferry-plugin.h',
  'plugins/ferry-plugin-error.h',
  'plugins/ferry-plugin-host.h',
]
