bindings_env = test_env + {
  'G_DEBUG': 'fatal-warnings',
  'GI_TYPELIB_PATH': meson.project_build_root(),
  'LD_LIBRARY_PATH': meson.project_build_root(),
  'no_proxy': '*',
}

test('gir', find_program('python3'),
  args: [files('test_gir.py'), ferry_gir[0], libferry],
  suite: 'bindings',
)

if not get_option('examples')
  subdir_done()
endif

interpret = find_program('interpret')
bindings_tests = {
  'python': [interpret, ['python', files('test_python.py')]],
  'gjs': [interpret, ['gjs', files('test-gjs.js')]],
  'manual': [find_program('python3'), files('test_manual.py')],
}

if build_vapi and add_languages('vala', native: false, required: get_option('vapi'))
  test_vala = executable('test-vala', 'test-vala.vala',
    # The C that valac writes is not free of warnings.
    c_args: '-w',
    dependencies: [ferry_dep, ferry_vapi_dep],
  )
  bindings_tests += {'vala': [test_vala, []]}
endif

foreach name, command : bindings_tests
  test('bindings-' + name, command[0],
    args: [command[1], demo_server, test_module_dir / 'libtoolbox.so'],
    depends: [ferry_gir, test_modules],
    env: bindings_env,
    suite: 'bindings',
    timeout: 120,
  )
endforeach
