gtk_search_plugins = []

foreach id, source : { 'islands': 'catalog.c', 'seabirds': 'catalog.c', 'guide': 'guide.c' }
  gtk_search_plugins += import('fs').copyfile(id + '.plugin')
  gtk_search_plugins += shared_module(id, source,
    dependencies: ferry_dep,
    gnu_symbol_visibility: 'hidden',
  )
endforeach

# It has no manifest, so the app does not list it.
gtk_search_plugins += shared_module('window-title', 'window-title.c',
  dependencies: [ferry_dep, gtk_dep],
  gnu_symbol_visibility: 'hidden',
)
