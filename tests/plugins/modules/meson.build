test_module_dir = meson.current_build_dir()

neighbour = shared_library('neighbour', 'neighbour.c')
inner = shared_library('inner', 'neighbour.c', c_args: '-Dneighbour_get_number=inner_get_number')
outer = shared_library('outer', 'outer.c', link_with: inner, build_rpath: '$ORIGIN/../deps')
test_modules = [neighbour, inner, outer]

resources = {}
foreach name : ['a', 'b']
  resources += {name: import('gnome').compile_resources('resource-' + name, 'resource-@0@.gresource.xml'.format(name))}
endforeach

# A sanitizer or a coverage count would add a destructor.
uninstrumented = ['b_sanitize=none', 'b_coverage=false']

foreach name, variant : {
  'stub': {},
  'stub-2': {'c_args': '-DBUILD=2'},
  'wrong-abi': {'c_args': '-DABI=99'},
  'missing-symbol': {'c_args': '-DBUILD=neighbour_get_number()'},
  'origin': {'c_args': '-DBUILD=neighbour_get_number()', 'link_with': neighbour, 'rpath': '$ORIGIN/../private'},
  'beside': {'c_args': '-DBUILD=outer_get_number()', 'link_with': outer, 'rpath': '$ORIGIN'},
  'curious': {'c_args': '-DWITH_DLADDR', 'rpath': '$ORIGIN', 'options': uninstrumented},
  'plain': {'options': uninstrumented},
  'tidy': {'c_args': '-DWITH_DESTRUCTOR', 'options': uninstrumented},
  'interposer': {'options': uninstrumented, 'c_args': '-DBUILD=(dlsym(RTLD_NEXT,"ferry_plugin_add_hook")!=NULL)'},
  'resourceful-a': {'source': ['resourceful.c', resources['a']]},
  'resourceful-b': {'source': ['resourceful.c', resources['b']]},
  'extender-1': {'source': 'extender.c', 'c_args': '-DBUILD=1'},
  'extender-2': {'source': 'extender.c', 'c_args': '-DBUILD=2'},
  'stateful': {'source': 'stateful.c'},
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
    override_options: variant.get('options', []),
    dependencies: [ferry_dep, dl_dep],
    gnu_symbol_visibility: 'hidden',
  )
endforeach

isolation_modules = []
foreach name, variant : {
  'subject': ['subject.c'],
  'subject-2': ['subject.c', '-DBUILD=2'],
  'spy': ['spy.c'],
  'surfer': ['surfer.c'],
  'rogue': ['rogue.c'],
  'rogue-abort': ['rogue.c', '-DCONSTRUCTOR_DEED="abort"'],
  'rogue-crash': ['rogue.c', '-DCONSTRUCTOR_DEED="crash"'],
  'rogue-exit': ['rogue.c', '-DCONSTRUCTOR_DEED="exit"'],
}
  isolation_modules += shared_module(name, variant[0], c_args: variant.get(1, []), dependencies: ferry_dep, gnu_symbol_visibility: 'hidden')
endforeach

# These are built as their authors would: with default visibility, and with no sanitizer,
# since the C++ compiler need not be the C compiler's kin.
has_cxx = add_languages('cpp', native: false, required: false)
if has_cxx
  plain = ['b_sanitize=none', 'optimization=0', 'debug=false']
  counters = shared_library('counters', 'counters.cpp', override_options: plain)
  cxx_modules = [counters]

  foreach name, cpp_args : {'cxx': ['-DBUILD=1'], 'cxx-2': ['-DBUILD=2', '-DWITH_REGEX']}
    cxx_modules += shared_module(name, 'cxx.cpp',
      cpp_args: cpp_args,
      link_with: counters,
      dependencies: ferry_dep,
      override_options: plain,
    )
  endforeach
endif
