# These need only GLib, so a fuzzer can be built from them alone.
plugin_file_check_sources = files(
  'ferry-plugin-error.c',
  'loader/ferry-elf.c',
  'loader/ferry-manifest.c',
  'loader/ferry-read-file.c',
)

ferry_sources += plugin_file_check_sources + files(
  'ferry-call.c',
  'ferry-call-queue.c',
  'ferry-discovery.c',
  'ferry-file-watch.c',
  'ferry-hook.c',
  'ferry-instance.c',
  'ferry-loading.c',
  'ferry-hook-outcome.c',
  'ferry-plugin.c',
  'ferry-plugin-async.c',
  'ferry-plugin-hooks.c',
  'ferry-plugin-host.c',
  'ferry-shutdown.c',
  'ferry-unload.c',
  'ferry-watchdog.c',
  'loader/ferry-module.c',
  'loader/ferry-private-copy.c',
  'loader/ferry-type-names.c',
)
