plugin_subdir = get_option('libdir') / api_name / 'plugins'
plugin_dir = get_option('prefix') / plugin_subdir

ferry_host_arguments_source = files('arguments.c')

ferry_host = executable('ferry-host',
  ferry_host_arguments_source,
  'calls.c',
  'commands.c',
  'crash.c',
  'interactive.c',
  'main.c',
  'new.c',
  'output.c',
  'supervisor.c',
  ferry_crash_source,
  import('gnome').compile_resources('template-resources', 'template/template.gresource.xml', source_dir: 'template'),
  c_args: ['-DPLUGIN_DIR="@0@"'.format(plugin_dir), '-DPLUGIN_SUBDIR="@0@"'.format(plugin_subdir)],
  dependencies: [ferry_dep, dependency('gio-unix-2.0')],
  install: standalone,
  # The loader does not search most prefixes, nor /usr/local until ldconfig has run.
  install_rpath: get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir'),
)
meson.override_find_program('ferry-host', ferry_host)

if standalone
  # So that the template is known to compile.
  template_plugin = shared_module('template', 'template/plugin.c', dependencies: ferry_dep)
  vala_template = files('template/plugin.vala')

  install_man('ferry-host.1')
  install_data('ferry-host.bash',
    rename: 'ferry-host',
    install_dir: get_option('datadir') / 'bash-completion' / 'completions',
  )
endif
