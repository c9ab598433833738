gtk_dep = dependency('gtk4', version: '>= 4.6', required: get_option('gtk'), include_type: 'system')

if gtk_dep.found()
  subdir('plugins')
  subdir('add-ons')

  gtk_search_schema = import('gnome').compile_schemas(
    depend_files: 'org.example.FerrySearch.gschema.xml',
    build_by_default: true,
  )

  gtk_search_args = [
    '-DADD_ON_DIR="@0@"'.format(meson.current_build_dir() / 'add-ons'),
    '-DPLUGIN_DIR="@0@"'.format(meson.current_build_dir() / 'plugins'),
    '-DSCHEMA_DIR="@0@"'.format(meson.current_build_dir()),
  ]

  # Apart from main(), so that the tests can run the app too. Plugins find its interface in the program.
  gtk_search_dep = declare_dependency(
    link_whole: static_library('search-app',
      'account-store.c',
      'account.c',
      'app.c',
      'chart-card.c',
      'extension.c',
      'grant-dialog.c',
      'harbours-page.c',
      'host.c',
      'live-card.c',
      'plugin-row.c',
      'row.c',
      'search-page.c',
      'sign-in-window.c',
      'thumbnail.c',
      'window.c',
      import('gnome').compile_resources('search-resources', 'ui/search.gresource.xml', source_dir: 'ui'),
      c_args: gtk_search_args,
      dependencies: [ferry_dep, gtk_dep],
    ),
    sources: gtk_search_schema,
    compile_args: gtk_search_args,
    link_args: '-rdynamic',
    dependencies: [ferry_dep, gtk_dep],
  )

  gtk_search = executable('ferry-search', 'main.c', dependencies: gtk_search_dep)
endif
