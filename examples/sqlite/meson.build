sqlite_dep = dependency('sqlite3', version: '>= 3.31', required: get_option('sqlite'))

if sqlite_dep.found()
  # An extension calls the SQLite that loads it, so it links to none.
  sqlite_extension = shared_module('http', 'http.c',
    name_prefix: '',
    dependencies: [ferry_dep, sqlite_dep.partial_dependency(compile_args: true)],
    gnu_symbol_visibility: 'hidden',
  )
endif
