# The plugins that the app treats as others' work, and runs in sandboxes.
foreach name : ['seabirds.plugin', 'seabirds.py', 'wrecks.plugin']
  gtk_search_plugins += import('fs').copyfile(name)
endforeach

gtk_search_plugins += shared_module('wrecks', 'wrecks.c', catalog_source,
  dependencies: ferry_dep,
  gnu_symbol_visibility: 'hidden',
)
