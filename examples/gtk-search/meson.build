gtk_dep = dependency('gtk4', version: '>= 4.6', required: get_option('gtk'), include_type: 'system')

if gtk_dep.found()
  subdir('plugins')

  # Apart from main(), so that the tests can open the window too.
  gtk_search_dep = declare_dependency(
    link_whole: static_library('search-window',
      'search-window.c',
      'rows.c',
      'thumbnail.c',
      import('gnome').compile_resources('search-resources', 'search.gresource.xml'),
      dependencies: [ferry_dep, gtk_dep],
    ),
    compile_args: '-DPLUGIN_DIR="@0@"'.format(meson.current_build_dir() / 'plugins'),
    dependencies: [ferry_dep, gtk_dep],
  )

  gtk_search = executable('ferry-search', 'main.c', dependencies: gtk_search_dep)
endif
