json_glib_dep = dependency('json-glib-1.0', required: false)

if json_glib_dep.found()
  json_stream = executable('json-stream', 'json-stream.c', dependencies: [ferry_dep, json_glib_dep])
endif
