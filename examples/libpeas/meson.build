peas_dep = dependency('libpeas-1.0', required: get_option('libpeas'), include_type: 'system')

if peas_dep.found()
  peas_manifest = import('fs').copyfile('link-check.plugin')
  peas_plugin = shared_module('link-check', 'link-check.c',
    dependencies: [ferry_dep, peas_dep],
    gnu_symbol_visibility: 'hidden',
  )
endif
