# The library again, with delays at its hand-offs; see tests/support/jitter-hooks.h. It is built from copies
# of the sources, so that tools which read the compilation database meet each file once.
copy = generator(find_program('cp'), output: '@PLAINNAME@', arguments: ['@INPUT@', '@OUTPUT@'])

# The other folders have no hand-offs that the test reaches.
jittered_folders = ['runtime/', 'bridge/ferry-', 'bridge/gio/', '/body/', '-dispatcher', 'plugins/call/', 'plugins/instance/', 'plugins/host/']
jittered_sources = []
steady_sources = []
foreach source : ferry_sources
  is_jittered = false
  foreach folder : jittered_folders
    is_jittered = is_jittered or '@0@'.format(source).contains(folder)
  endforeach
  jittered_sources += is_jittered ? source : []
  steady_sources += is_jittered ? [] : source
endforeach

libferry_jittered = shared_library('ferry-jittered', copy.process(jittered_sources),
  objects: [ferry_assembly, libferry_internal.extract_objects(steady_sources)],
  c_args: ferry_c_args + '-Wno-shadow',
  c_pch: '../support/jitter-hooks.h',
  link_whole: static_library('jitter', 'jitter.c', include_directories: root_inc),
  dependencies: ferry_private_deps,
  include_directories: root_inc,
  override_options: ['optimization=0'],
)

stress_plugins = []
foreach name, c_args : {'plain': [], 'dependent': [], 'typed': ['-DWITH_STATIC_TYPE']}
  stress_plugins += import('fs').copyfile('stress-@0@.plugin'.format(name))
  stress_plugins += shared_module('stress-' + name, 'plugin.c',
    c_args: c_args,
    dependencies: ferry_dep.partial_dependency(includes: true, compile_args: true),
  )
endforeach

test_programs += {
  'name': 'mix',
  'sources': files(
    'actor.c',
    'channel-steps.c',
    'future-steps.c',
    'gio-steps.c',
    'hooks.c',
    'http-steps.c',
    'ledger.c',
    'plugin-steps.c',
    'rounds.c',
    'scope-steps.c',
    'steps.c',
    'test-mix.c',
    'trace.c',
  ),
  'suite': 'stress',
  'library': declare_dependency(link_with: libferry_jittered, link_args: '-rdynamic'),
  'dependencies': test_servers_dep,
  'depends': stress_plugins,
  'env': http_test_env + {'STRESS_PLUGIN_DIR': meson.current_build_dir()},
}
