example_plugin_dir = meson.current_build_dir()
example_plugins = []

foreach name : ['digest', 'survey', 'ticker']
  example_plugins += shared_module(name, name + '.c',
    dependencies: ferry_dep,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: plugin_subdir,
  )
  example_plugins += import('fs').copyfile(name + '.plugin', install: true, install_dir: plugin_subdir)
endforeach

embed_example = executable('embed', 'embed.c', dependencies: ferry_dep)
isolate_example = executable('isolate', 'isolate.c', dependencies: ferry_dep)
