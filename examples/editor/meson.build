if gtk_dep.found()
  # Apart from main(), so that the tests can open the window too. Plugins find its functions in the program.
  editor_dep = declare_dependency(
    link_whole: static_library('editor', 'editor.c', dependencies: [ferry_dep, gtk_dep]),
    compile_args: '-DEDITOR_PLUGIN_DIR="@0@"'.format(meson.current_build_dir()),
    link_args: '-rdynamic',
    dependencies: [ferry_dep, gtk_dep],
  )

  editor = executable('ferry-editor', 'main.c', dependencies: editor_dep)

  editor_plugins = [
    import('fs').copyfile('page-size.plugin'),
    shared_module('page-size', 'page-size.c', dependencies: [ferry_dep, gtk_dep], gnu_symbol_visibility: 'hidden'),
  ]
endif
