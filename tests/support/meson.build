test_env = {
  'G_DEBUG': 'gc-friendly',
  'G_SLICE': 'always-malloc',
  'GIO_USE_VFS': 'local',
  'GSETTINGS_BACKEND': 'memory',
}

test_support_deps = [cmocka_dep, ferry_dep.partial_dependency(includes: true), gio_dep, threads_dep]

test_support_dep = declare_dependency(
  link_with: static_library('test-support', 'harness.c', 'runtimes.c', dependencies: test_support_deps),
  dependencies: test_support_deps,
)
