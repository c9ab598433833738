project('embedder', 'c', default_options: 'c_std=c11')

ferry_dep = dependency('ferry-1')
plugin_dir = get_option('libdir') / 'embedder'

executable('embedder', 'embedder.c',
  dependencies: ferry_dep,
  install: true,
  install_rpath: get_option('prefix') / get_option('libdir'),
)

plugin = shared_module('status', 'status.c', dependencies: ferry_dep, install: true, install_dir: plugin_dir)
install_data('status.plugin', install_dir: plugin_dir)

run_target('ask', command: [find_program('ferry-host'), plugin, 'status', get_option('url')])
