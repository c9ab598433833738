test_module_dir = meson.current_build_dir()

neighbour = shared_library('neighbour', 'neighbour.c')
test_modules = [neighbour]

foreach name, variant : {
  'stub': {},
  'stub-2': {'c_args': '-DBUILD=2'},
  'wrong-abi': {'c_args': '-DABI=99'},
  'missing-symbol': {'c_args': '-DBUILD=neighbour_get_number()'},
  'origin': {'c_args': '-DBUILD=neighbour_get_number()', 'link_with': neighbour, 'rpath': '$ORIGIN/../private'},
  'typed': {'c_args': '-DWITH_STATIC_TYPE'},
  'typed-2': {'c_args': ['-DWITH_STATIC_TYPE', '-DBUILD=2']},
  'typed-3': {'c_args': ['-DWITH_STATIC_TYPE', '-DBUILD=3', '-fno-plt']},
  'toolbox': {'source': 'toolbox.c'},
  'toolbox-2': {'source': 'toolbox.c', 'c_args': '-DBUILD=2'},
}
  test_modules += shared_module(name, variant.get('source', 'stub.c'),
    c_args: variant.get('c_args', []),
    link_with: variant.get('link_with', []),
    build_rpath: variant.get('rpath', ''),
    dependencies: ferry_dep,
    gnu_symbol_visibility: 'hidden',
  )
endforeach
