subdir('support')

# Each folder adds its suites to this list, as dictionaries:
#   name, sources           required; the name is also the executable's
#   suite                   required; the folder that it tests
#   dependencies, c_args    optional
#   depends, env            optional; targets to build first, and a dictionary of variables
#   internal                optional; true links the library's objects, hidden symbols included
#   library                 optional; a dependency to link in place of the library
test_programs = []

subdir('runtime')
subdir('bridge')
subdir('plugins')
subdir('isolation')
subdir('messages')
subdir('faults')
subdir('stress')
subdir('soak')
subdir('examples')
subdir('bench')
subdir('cache-suite')
subdir('doc')
subdir('fuzz')
subdir('platform')
subdir('abi')
subdir('install')
if build_gir
  subdir('bindings')
endif
if build_gir and get_option('examples')
  subdir('languages')
endif

# The tests are most of the build. So they are not optimised, and are compiled together behind one
# precompiled header, but for those whose flags would clash.
compiled_apart = ['examples', 'fuzz', 'stress']
common = {'sources': [], 'c_args': [], 'dependencies': []}
foreach program : test_programs
  foreach key, values : program['suite'] in compiled_apart ? {} : common
    common += {key: values + program.get(key, [])}
  endforeach
endforeach

test_objects = static_library('test-objects', common['sources'],
  c_args: common['c_args'],
  c_pch: 'support/precompiled.h',
  dependencies: [ferry_internal_dep, test_support_dep, common['dependencies']],
  override_options: ['optimization=0'],
  build_by_default: false,
)

foreach program : test_programs
  is_apart = program['suite'] in compiled_apart
  test(program['name'],
    executable('test-' + program['name'], is_apart ? program['sources'] : [],
      objects: is_apart ? [] : test_objects.extract_objects(program['sources']),
      override_options: ['optimization=0'],
      c_args: program.get('c_args', []),
      dependencies: [
        program.get('library', program.get('internal', false) ? ferry_internal_dep : ferry_dep),
        test_support_dep,
        program.get('dependencies', []),
      ],
    ),
    suite: program['suite'],
    depends: program.get('depends', []),
    env: test_env + program.get('env', {}),
    timeout: 300,
  )
endforeach
