demo_server = executable('ferry-demo-server',
  'catalog.c',
  'exchange.c',
  'main.c',
  'routes.c',
  'thumbnail.c',
  dependencies: gio_dep,
  include_directories: root_inc,
  # ThreadSanitizer cannot see the locks with which GIO hands a connection to its thread.
  override_options: get_option('b_sanitize') == 'thread' ? ['b_sanitize=none'] : [],
)
