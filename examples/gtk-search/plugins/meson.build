# The app's own plugins, which run in its process.
gtk_search_plugins = []
catalog_source = files('catalog.c')

foreach id, more_sources : { 'guide': [], 'islands': catalog_source, 'weather': [] }
  gtk_search_plugins += import('fs').copyfile(id + '.plugin')
  gtk_search_plugins += shared_module(id, id + '.c', more_sources,
    dependencies: [ferry_dep, id == 'weather' ? gtk_dep : []],
    gnu_symbol_visibility: 'hidden',
  )
endforeach

# It has no manifest, so the app does not list it.
gtk_search_plugins += shared_module('window-title', 'window-title.c',
  dependencies: [ferry_dep, gtk_dep],
  gnu_symbol_visibility: 'hidden',
)
