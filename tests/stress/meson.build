# The library again, with delays at its hand-offs; see jitter-hooks.h. It is built from copies
# of the sources, so that tools which read the compilation database meet each file once.
copy = generator(find_program('cp'), output: '@PLAINNAME@', arguments: ['@INPUT@', '@OUTPUT@'])

libferry_jittered = shared_library('ferry-jittered', copy.process(ferry_sources),
  c_args: ferry_c_args + ['-Wno-shadow', '-include', meson.current_source_dir() / 'jitter-hooks.h'],
  link_whole: static_library('jitter', 'jitter.c', include_directories: root_inc),
  dependencies: ferry_private_deps,
  include_directories: root_inc,
  override_options: ['optimization=0'],
)

rounds_dep = declare_dependency(sources: files('rounds.c'), link_with: libferry_jittered)

test_programs += {
  'name': 'mix',
  'sources': files('test-mix.c', 'actor.c', 'channel-steps.c', 'gio-steps.c', 'http-steps.c', 'ledger.c'),
  'suite': 'stress',
  'library': rounds_dep,
  'dependencies': test_servers_dep,
  'env': http_test_env,
}

stress_plugin = shared_module('stress-plugin', 'plugin.c', dependencies: ferry_dep.partial_dependency(includes: true, compile_args: true))

test_programs += {
  'name': 'unload-mix',
  'sources': files('test-unload.c'),
  'suite': 'stress',
  'library': declare_dependency(dependencies: rounds_dep, link_args: '-rdynamic'),
  'c_args': '-DSTRESS_PLUGIN="@0@"'.format(stress_plugin.full_path()),
  'depends': stress_plugin,
}
