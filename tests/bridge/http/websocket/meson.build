web_socket_env = http_test_env + {'WEBSOCKETS_SERVER': meson.current_source_dir() / 'websockets-server.py'}
web_socket_depends = []

if soup_dep.found()
  # It is no part of what the sanitizers check.
  soup_server = executable('soup-server', 'soup-server.c', dependencies: soup_dep, override_options: 'b_sanitize=none')
  web_socket_env += {'SOUP_SERVER': soup_server.full_path()}
  web_socket_depends += soup_server
endif

if get_option('examples')
  web_socket_env += {'TICKER_PLUGIN': example_plugin_dir / 'ticker.plugin'}
  web_socket_depends += example_plugins
endif

web_socket_servers = files('servers.c')
web_socket_tests = {
  'peer.c': ['endings', 'flow', 'frames', 'handshake'],
  'server-checks.c': ['client', 'costs', 'manual', 'reconnect', 'servers'],
}
foreach checks, names : web_socket_tests
  foreach name : names
    test_programs += {
      'name': 'web-socket-' + name,
      'sources': files('test-@0@.c'.format(name), checks) + web_socket_servers,
      'suite': 'http',
      'dependencies': http_checks_dep,
      'depends': checks == 'peer.c' ? [] : web_socket_depends,
      'env': web_socket_env,
    }
  endforeach
endforeach

# For the script `autobahn`.
executable('autobahn-client', 'autobahn-client.c', dependencies: ferry_dep)
