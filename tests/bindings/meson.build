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
  'hosting-python': [interpret, ['python', files('test_hosting.py')]],
  'hosting-gjs': [interpret, ['gjs', files('test-hosting.js')]],
  'manual': [find_program('python3'), files('test_manual.py')],
}

if has_vala
  foreach name, source : {'vala': 'test-vala.vala', 'hosting-vala': 'test-hosting.vala'}
    # The C that valac writes is not free of warnings.
    program = executable('test-' + name, source, c_args: '-w', dependencies: [ferry_dep, ferry_vapi_dep])
    bindings_tests += {name: [program, []]}
  endforeach
endif

foreach name, command : bindings_tests
  test('bindings-' + name, command[0],
    args: [command[1], demo_server, test_module_dir / 'libtoolbox.so', has_vala ? vala_plugin : 'none'],
    depends: [ferry_gir, test_modules],
    env: bindings_env,
    suite: 'bindings',
    timeout: 120,
  )
endforeach

client_tests = {
  'python': [interpret.full_path(), 'python', files('test_client.py')],
  'gjs': [interpret.full_path(), 'gjs', files('test-client.js')],
}
if has_vala
  client_tests += {'vala': executable('test-client-vala', 'test-client.vala', c_args: '-w', dependencies: [ferry_dep, ferry_vapi_dep])}
endif

foreach name, command : client_tests
  test('bindings-client-' + name, interpret,
    args: ['python', files('with_site.py'), command],
    depends: ferry_gir,
    env: bindings_env,
    suite: 'bindings',
    timeout: 120,
  )
endforeach
