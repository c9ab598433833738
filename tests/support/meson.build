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

# Apart from the rest, since on musl it replaces malloc().
test_heap_dep = declare_dependency(link_with: static_library('test-heap', 'heap.c', dependencies: [test_support_deps, dl_dep]))

# See tsan-glib.h. It comes by the environment, so run such a build's tests with `meson test`.
if get_option('b_sanitize') == 'thread'
  tsan_glib = shared_library('tsan-glib', 'tsan-locks.c', 'tsan-memory.c', 'tsan-sources.c',
    c_args: '-fno-sanitize=thread',
    dependencies: [gio_dep, dl_dep],
    include_directories: root_inc,
  )
  test_support_dep = declare_dependency(link_with: tsan_glib, dependencies: test_support_dep)
  test_env += {
    'LD_PRELOAD': tsan_glib.full_path(),
    'TSAN_OPTIONS': 'halt_on_error=1 die_after_fork=0 suppressions="@0@"'.format(meson.current_source_dir() / 'tsan.supp'),
  }
  test('tsan', executable('test-tsan', 'test-tsan.c', dependencies: [ferry_dep, test_support_dep]),
    suite: 'support',
    env: test_env,
  )
endif

subdir('servers')
