# See servers.h, script.h and relay.h.
test_servers_dep = declare_dependency(
  link_with: static_library('test-servers', 'process.c', 'relay.c', 'script.c', 'servers.c', dependencies: test_support_deps),
)

# See resolver.h.
test_resolver_dep = declare_dependency(
  link_whole: static_library('test-resolver', 'resolver.c', dependencies: test_support_deps),
  link_args: '-Wl,--export-dynamic-symbol=getaddrinfo',
  dependencies: dl_dep,
)
