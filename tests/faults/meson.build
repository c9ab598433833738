wrap_args = []
foreach name : [
  'epoll_create1',
  'epoll_ctl',
  'epoll_wait',
  'eventfd',
  'fcntl64',
  'madvise',
  'mmap64',
  'mprotect',
  'munmap',
  'ppoll',
  'pthread_attr_init',
  'pthread_create',
  'sched_getaffinity',
]
  wrap_args += '-Wl,--wrap=' + name
endforeach

test_programs += {
  'name': 'system-calls',
  'sources': files('test-system-calls.c', 'faults.c'),
  'suite': 'faults',
  'internal': true,
  'dependencies': declare_dependency(link_args: wrap_args),
}
