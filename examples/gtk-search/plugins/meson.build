gtk_search_plugins = []

foreach id, source : { 'islands': 'catalog.c', 'seabirds': 'catalog.c', 'guide': 'guide.c' }
  gtk_search_plugins += import('fs').copyfile(id + '.plugin')
  gtk_search_plugins += shared_module(id, source,
    dependencies: ferry_dep,
    gnu_symbol_visibility: 'hidden',
  )
endforeach
