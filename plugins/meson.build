# A folder uses only those before it.
ferry_sources += files(
  'loader/ferry-elf.c',
  'loader/ferry-manifest.c',
  'loader/ferry-native-loader.c',
  'loader/ferry-origin.c',
  'loader/ferry-plugin-error.c',
  'loader/ferry-private-copy.c',
  'loader/ferry-read-file.c',
  'loader/ferry-type-names.c',
  'loader/ferry-unique-symbols.c',

  'call/ferry-call.c',
  'call/ferry-call-queue.c',
  'call/ferry-endpoint.c',
  'call/ferry-hook-types.c',

  'instance/ferry-instance.c',
  'instance/ferry-instance-set.c',
  'instance/ferry-object-scopes.c',
  'instance/ferry-plugin.c',
  'instance/ferry-plugin-hooks.c',
  'instance/ferry-plugin-info.c',

  'host/ferry-discovery.c',
  'host/ferry-emit.c',
  'host/ferry-file-monitor.c',
  'host/ferry-host-hooks.c',
  'host/ferry-loading.c',
  'host/ferry-plugin-async.c',
  'host/ferry-plugin-host.c',
  'host/ferry-start.c',
)
