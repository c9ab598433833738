geany_dep = dependency('geany', required: get_option('geany'), include_type: 'system')

if geany_dep.found()
  geany_plugin = shared_module('stream-reply', 'stream-reply.c',
    name_prefix: '',
    dependencies: [ferry_dep, geany_dep],
    gnu_symbol_visibility: 'hidden',
  )
endif
