# glibc's headers rename the calls that take an offset.
large_file_suffix = cc.has_header_symbol('features.h', '__GLIBC__') ? '64' : ''

wrap_args = []
foreach name : [
  'epoll_create1',
  'epoll_ctl',
  'epoll_wait',
  'eventfd',
  'fcntl' + large_file_suffix,
  'madvise',
  'mmap' + large_file_suffix,
  'mprotect',
  'munmap',
  'ppoll',
  'pthread_attr_init',
  'pthread_create',
  'sched_getaffinity',
  'socket',
]
  wrap_args += '-Wl,--wrap=' + name
endforeach

faults_dep = declare_dependency(
  link_whole: static_library('test-faults', 'faults.c', 'stand-ins.c', dependencies: test_support_deps),
  link_args: wrap_args,
)

foreach name : ['system-calls', 'http']
  test_programs += {
    'name': 'failing-' + name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'faults',
    'internal': true,
    'dependencies': [faults_dep, test_servers_dep],
    'env': http_test_env,
  }
endforeach

test_programs += {
  'name': 'exit',
  'sources': files('test-exit.c'),
  'suite': 'faults',
  'dependencies': [probes_dep, test_servers_dep],
  'env': http_test_env,
}
