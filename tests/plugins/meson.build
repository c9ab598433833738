subdir('data')
subdir('modules')

module_dir_arg = '-DMODULE_DIR="@0@"'.format(test_module_dir)

# The stub plugin calls back into the program that loads it.
rig_dep = declare_dependency(
  link_with: static_library('test-rig', 'rig.c', c_args: module_dir_arg, dependencies: test_support_deps),
  compile_args: module_dir_arg,
  link_args: '-rdynamic',
)

foreach name : [
  'calls', 'chains', 'copies', 'dependencies', 'emit', 'guest', 'handlers', 'loading', 'manifests', 'owners', 'queue', 'races',
  'reload', 'successors', 'types', 'unload',
]
  test_programs += {
    'name': 'plugin-' + name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'plugins',
    'dependencies': rig_dep,
    'depends': test_modules,
  }
endforeach

test_programs += {
  'name': 'plugin-local',
  'sources': files('test-local.c'),
  'suite': 'plugins',
  'c_args': [module_dir_arg, '-DFERRY_LIBRARY="@0@"'.format(libferry.full_path())],
  'library': dl_dep,
  'depends': [libferry, test_modules],
}

test_programs += {
  'name': 'plugin-extensions',
  'sources': files('panel.c', 'test-extensions.c'),
  'suite': 'plugins',
  'dependencies': rig_dep,
  'depends': [test_modules, ferry_runner],
}

test_programs += {
  'name': 'plugin-manager',
  'sources': files('test-manager.c'),
  'suite': 'plugins',
  'c_args': '-DDATA_DIR="@0@"'.format(test_data_dir),
  'dependencies': rig_dep,
  'depends': [test_modules, test_data, ferry_runner],
}

if has_cxx
  test_programs += {
    'name': 'plugin-cxx',
    'sources': files('test-cxx.c'),
    'suite': 'plugins',
    'dependencies': [
      rig_dep,
      # A sanitizer looks for __cxa_throw() as the program starts. Otherwise a plugin brings the C++ library.
      declare_dependency(link_args: get_option('b_sanitize') == 'none' ? [] : ['-Wl,--no-as-needed', '-lstdc++']),
    ],
    'depends': cxx_modules,
  }
endif

test_programs += {
  'name': 'host-arguments',
  'sources': [files('test-arguments.c'), ferry_host_arguments_source],
  'suite': 'plugins',
}

host_parts = {'Commands': [], 'Signals': []}

if get_option('examples')
  test_programs += {
    'name': 'plugin-http',
    'sources': files('test-http.c'),
    'suite': 'plugins',
    'c_args': '-DEXAMPLE_DIR="@0@"'.format(example_plugin_dir),
    'dependencies': [rig_dep, test_servers_dep],
    'depends': [test_modules, example_plugins],
    'env': {'no_proxy': '*'},
  }
  recorder_dep = dependency('sysprof-4', required: false)
  if sysprof_dep.found() and recorder_dep.found()
    test_programs += {
      'name': 'marks',
      'sources': files('test-marks.c'),
      'suite': 'plugins',
      'dependencies': [recorder_dep, test_servers_dep],
      'depends': example_plugins,
      'env': {'no_proxy': '*'},
    }
  endif
  host_parts += {'Examples': [demo_server, embed_example, isolate_example, example_plugins]}
endif

foreach part, targets : host_parts
  test('ferry-host-' + part.to_lower(), find_program('python3'),
    args: [files('test_host.py'), meson.project_source_root(), meson.project_build_root(), part],
    depends: [ferry_host, ferry_runner, test_modules, targets],
    env: test_env + {'PLUGIN_SUBDIR': plugin_subdir},
    suite: 'plugins',
    timeout: 300,
  )
endforeach
