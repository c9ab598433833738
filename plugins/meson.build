# A folder uses only those before it.
ferry_sources += files(
  'instance/ferry-plugin-http.c',
  'loader/ferry-edits.c',
  'loader/ferry-elf.c',
  'loader/ferry-escape.c',
  'loader/ferry-language.c',
  'loader/ferry-manifest.c',
  'loader/ferry-native-loader.c',
  'loader/ferry-origin.c',
  'loader/ferry-plugin-error.c',
  'loader/ferry-private-copy.c',
  'loader/ferry-read-file.c',
  'loader/ferry-type-module.c',
  'loader/ferry-type-names.c',
  'loader/ferry-unique-symbols.c',

  'call/ferry-call.c',
  'call/ferry-call-queue.c',
  'call/ferry-endpoint.c',
  'call/ferry-hook-types.c',
  'call/ferry-invocation.c',

  'instance/ferry-extension-types.c',
  'instance/ferry-instance.c',
  'instance/ferry-instance-holds.c',
  'instance/ferry-instance-set.c',
  'instance/ferry-object-scopes.c',
  'instance/ferry-plugin.c',
  'instance/ferry-plugin-files.c',
  'instance/ferry-plugin-hooks.c',
  'instance/ferry-plugin-info.c',

  'wire/ferry-connection.c',
  'wire/ferry-incoming.c',
  'wire/ferry-message.c',
  'wire/ferry-outgoing.c',
  'wire/ferry-peer.c',
  'wire/ferry-socket-linux.c',

  'sandbox/ferry-broker.c',
  'sandbox/ferry-errand.c',
  'sandbox/ferry-permissions.c',
  'sandbox/ferry-remote-transport.c',
  'sandbox/ferry-sandbox.c',

  'process/ferry-child-linux.c',
  'process/ferry-interpreter.c',
  'process/ferry-output.c',
  'process/ferry-process-loader.c',
  'process/ferry-supervisor-causes.c',
  'process/ferry-supervisor.c',

  'host/ferry-construct-properties.c',
  'host/ferry-discovery.c',
  'host/ferry-emit.c',
  'host/ferry-enabled.c',
  'host/ferry-extension-set.c',
  'host/ferry-file-monitor.c',
  'host/ferry-host-hooks.c',
  'host/ferry-isolation.c',
  'host/ferry-listing.c',
  'host/ferry-load-driver.c',
  'host/ferry-loading.c',
  'host/ferry-plugin-async.c',
  'host/ferry-plugin-host.c',
  'host/ferry-plugin-sync.c',
  'host/ferry-start.c',

  'runner/ferry-crash-linux.c',
  'runner/ferry-runner.c',
  'runner/ferry-stand-ins.c',
  'runner/ferry-vitals-linux.c',
)

if seccomp_dep.found()
  ferry_sources += files('sandbox/ferry-landlock-linux.c', 'sandbox/ferry-seccomp-linux.c')
else
  ferry_sources += files('sandbox/ferry-sandbox-none.c')
endif

if get_option('b_sanitize') != 'none'
  ferry_c_args += '-DFERRY_SANITIZED'
endif
