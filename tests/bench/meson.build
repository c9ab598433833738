bench_sources = files(
  'ferry-bench.c',
  'ferry-bridge.c',
  'ferry-floods.c',
  'ferry-http.c',
  'ferry-https.c',
  'ferry-strain.c',
  'ferry-tasks.c',
)

https_plugin = shared_module('https-plugin', 'https-plugin.c', dependencies: ferry_dep)

foreach name, scale : {'ferry-bench': 1, 'ferry-bench-x10': 10}
  executable(name, bench_sources,
    c_args: ['-DBENCH_SCALE=@0@'.format(scale), '-DHTTPS_PLUGIN="@0@"'.format(https_plugin.full_path())],
    link_depends: https_plugin,
    dependencies: ferry_dep,
    build_by_default: scale == 1,
  )
endforeach

# The peers are built only when tests/bench/run asks for them.
foreach peer, package : {'curl': 'libcurl', 'floor': 'threads', 'glib': 'libsoup-3.0', 'libuv': 'libuv'}
  peer_dep = dependency(package, required: false)
  if peer_dep.found()
    executable('peer-' + peer, 'peers' / peer + '.c',
      c_args: '-DG_DISABLE_CAST_CHECKS',
      dependencies: [peer_dep, threads_dep],
      include_directories: root_inc,
      build_by_default: false,
    )
  endif
endforeach

executable('peer-gtask-curl', 'peers/gtask-curl.c',
  c_args: '-DG_DISABLE_CAST_CHECKS',
  dependencies: [gio_dep, curl_dep, threads_dep],
  include_directories: root_inc,
  build_by_default: false,
)

isolation_plugin = shared_module('isolation-plugin', 'isolation-plugin.c', dependencies: ferry_dep, build_by_default: false)

run_target('bench-isolation',
  command: [
    executable('isolation', 'isolation.c', dependencies: ferry_dep, build_by_default: false),
    isolation_plugin,
  ],
  depends: ferry_runner,
)

if build_gir
  run_target('bench-scripts',
    command: [find_program('../bindings/interpret'), 'python', files('scripts.py'), isolation_plugin],
    depends: [ferry_gir, ferry_runner, script_runners],
    env: {'GI_TYPELIB_PATH': meson.project_build_root(), 'LD_LIBRARY_PATH': meson.project_build_root()},
  )
endif

bench_peas_dep = dependency('libpeas-1.0', required: false, include_type: 'system')
if bench_peas_dep.found()
  # As a plugin is installed: without debugging information, and with no search path into the build.
  ferry_without_rpath = declare_dependency(
    dependencies: ferry_dep.partial_dependency(includes: true),
    link_args: ['-L' + meson.project_build_root(), '-l' + api_name],
  )

  # A plugin that adds widgets is linked to GTK, as its host is.
  host_benchmarks = {'plugin-hosts': []}
  bench_gtk_dep = dependency('gtk4', required: false, include_type: 'system')
  if bench_gtk_dep.found()
    host_benchmarks += {'plugin-hosts-gtk': declare_dependency(dependencies: bench_gtk_dep, compile_args: '-DWITH_GTK')}
  endif

  foreach benchmark, toolkit : host_benchmarks
    host_modules = {}
    foreach name, variant : {'ferry': [[ferry_without_rpath, gio_dep], []], 'peas': [bench_peas_dep, '-DFOR_LIBPEAS']}
      host_modules += {name: shared_module('@0@-for-@1@'.format(benchmark, name), 'plugin-hosts-module.c',
        c_args: [variant[1], '-g0'],
        dependencies: [variant[0], toolkit],
        link_depends: libferry,
        build_by_default: false,
      )}
    endforeach

    executable(benchmark, 'plugin-hosts.c',
      c_args: [
        '-DFERRY_MODULE="@0@"'.format(host_modules['ferry'].full_path()),
        '-DPEAS_MODULE="@0@"'.format(host_modules['peas'].full_path()),
      ],
      link_depends: [host_modules['ferry'], host_modules['peas']],
      dependencies: [ferry_dep, bench_peas_dep, toolkit],
      build_by_default: false,
    )
  endforeach
endif

if soup_dep.found()
  executable('cache-bench', 'cache-bench.c', dependencies: [ferry_dep, soup_dep], build_by_default: false)
  executable('web-sockets', 'web-sockets.c',
    c_args: '-DG_DISABLE_CAST_CHECKS',
    dependencies: [ferry_dep, soup_dep],
    build_by_default: false,
  )
endif
