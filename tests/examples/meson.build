sanitizers = get_option('b_sanitize').split(',')
if not get_option('examples')
  subdir_done()
endif

example_depends = [demo_server]
example_env = {
  'DEMO_SERVER': demo_server.full_path(),
  'FOREIGN_PRELOAD': 'LD_PRELOAD=',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'leaks.supp',
  # Nothing of the user's desktop, and nothing beyond loopback.
  'DBUS_SESSION_BUS_ADDRESS': 'disabled:',
  'GDK_BACKEND': 'x11',
  'GDK_DEBUG': 'gl-disable',
  'GSK_RENDERER': 'cairo',
  'GTK_A11Y': 'none',
  'HOME': meson.current_build_dir(),
  'LC_ALL': 'C.UTF-8',
  'NO_AT_BRIDGE': '1',
  'XDG_CONFIG_HOME': meson.current_build_dir(),
  'no_proxy': '*',
}

# A program that was built elsewhere can load a plugin with AddressSanitizer only if that comes first.
asan_first = shared_module('asan-first', 'drivers/asan-first.c', link_args: '-Wl,-z,initfirst')
if 'address' in sanitizers
  runtime = cc.get_id() == 'clang' ? 'libclang_rt.asan-@0@.so'.format(host_machine.cpu_family()) : 'libasan.so'
  path = run_command(cc.cmd_array(), '-print-file-name=' + runtime, check: true).stdout().strip()
  example_env += { 'FOREIGN_PRELOAD': 'LD_PRELOAD=@0@:@1@'.format(path, asan_first.full_path()) }
  example_depends += asan_first
endif

# What was built, by the variable that tells the tests. Where one is missing, its test skips.
example_files = {}
example_suites = { 'gtk-app': [] }

# clang links ThreadSanitizer's runtime into executables alone, so a program that was built
# without it cannot load a sanitized plugin.
if 'thread' not in sanitizers
  example_suites += { 'geany': [], 'gstreamer': [], 'sqlite': [], 'weechat': [test_servers_dep] }
endif

if gtk_dep.found()
  example_files += { 'GTK_SEARCH': gtk_search }
  example_depends += [gtk_search_plugins, ferry_runner]
  if seccomp_dep.found()
    example_env += { 'HAS_SANDBOX': '1' }
  endif
  if build_gir
    example_env += { 'HAS_SCRIPTS': '1' }
    example_depends += [ferry_gir, script_runners]
  endif

  gtk_rig_dep = declare_dependency(
    link_with: static_library('gtk-rig', 'gtk-rig.c',
      dependencies: [gtk_search_dep.partial_dependency(compile_args: true, includes: true), test_support_dep],
      override_options: ['optimization=0'],
    ),
    dependencies: gtk_search_dep,
  )
  foreach name : ['gtk-network', 'gtk-plugins', 'gtk-window']
    example_suites += { name: [gtk_rig_dep] }
  endforeach

  example_suites += { 'editor': [editor_dep, test_servers_dep] }
  example_files += { 'EDITOR': editor }
  example_depends += editor_plugins
  foreach build : ['a', 'b']
    example_files += {
      'EDITOR_PROBE_' + build.to_upper(): shared_module('editor-probe-' + build, 'drivers/editor-probe.c',
        c_args: '-DBUILD="@0@"'.format(build),
        dependencies: [ferry_dep, gtk_dep],
        gnu_symbol_visibility: 'hidden',
      ),
    }
  endforeach
endif

if peas_dep.found()
  example_files += { 'PEAS_PLUGIN': peas_plugin }
  example_depends += peas_manifest
  example_suites += { 'libpeas': [peas_dep, test_servers_dep] }
endif

if geany_dep.found()
  example_files += {
    'GEANY_PLUGIN': geany_plugin,
    'GEANY_REMOTE': shared_module('geany-remote', 'drivers/geany-remote.c', dependencies: geany_dep),
  }
endif

if weechat_dep.found() and libxml_dep.found()
  example_files += {
    'WEECHAT_PLUGIN': weechat_plugin,
    'WEECHAT_REMOTE': shared_module('weechat-remote', 'drivers/weechat-remote.c', dependencies: weechat_dep),
    'WEECHAT_NEIGHBOUR': shared_module('weechat-neighbour', 'drivers/weechat-neighbour.c',
      dependencies: [ferry_dep, weechat_dep],
    ),
  }
endif

if sqlite_dep.found()
  example_files += { 'SQLITE_EXTENSION': sqlite_extension }
endif

if gstreamer_dep.found()
  example_files += { 'GSTREAMER_PLUGIN': gstreamer_plugin }
  # Two plugins are named, to spare a scan of all that are installed.
  example_env += {
    'GST_REGISTRY_DISABLE': 'yes',
    'GSTREAMER_CORE': dependency('gstreamer-1.0').get_variable('pluginsdir') / 'libgstcoreelements.so',
  }
endif

foreach variable, target : example_files
  example_env += { variable: target.full_path() }
  example_depends += target
endforeach

stage_dep = declare_dependency(
  link_with: static_library('example-stage', 'child.c', 'stage.c', dependencies: test_support_dep),
)

foreach name, dependencies : example_suites
  test_programs += {
    'name': 'example-' + name,
    'suite': 'examples',
    'sources': files('test-@0@.c'.format(name)),
    'dependencies': [dependencies, stage_dep],
    'depends': example_depends,
    'env': example_env,
  }
endforeach
