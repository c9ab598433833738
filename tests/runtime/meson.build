probes_dep = declare_dependency(
  link_with: static_library('test-probes', 'probes.c', 'child.c', dependencies: test_support_deps),
)

foreach name : [
  'cancellation',
  'chains',
  'channel',
  'fairness',
  'full-pool',
  'futures',
  'homes',
  'limits',
  'manual',
  'misuse',
  'neighbours',
  'nested-homes',
  'owners',
  'pool',
  'processes',
  'scopes',
  'shutdown',
  'tasks',
  'time',
  'watch-broadcast',
]
  test_programs += {
    'name': name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'runtime',
    'dependencies': [probes_dep, cc.find_library('m', required: false)],
  }
endforeach

test_programs += {'name': 'cpu-quota', 'sources': files('test-cpu-quota.c'), 'suite': 'runtime', 'internal': true}

late_module = shared_module('late-module', 'late-module.c', dependencies: ferry_dep)

test_programs += {
  'name': 'guest',
  'sources': files('test-guest.c'),
  'suite': 'runtime',
  'dependencies': [probes_dep, dl_dep],
  'depends': late_module,
  'env': {'LATE_MODULE': late_module.full_path()},
}

subdir('sync')
subdir('inspect')
