gstreamer_dep = dependency('gstreamer-base-1.0', required: get_option('gstreamer'), include_type: 'system')

if gstreamer_dep.found()
  gstreamer_plugin = shared_module('gstferryhttp', 'ferryhttpsrc.c',
    dependencies: [ferry_dep, gstreamer_dep],
    gnu_symbol_visibility: 'hidden',
  )
endif
