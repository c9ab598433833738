test_programs += {
  'name': 'soak',
  'sources': files('test-soak.c', 'usage.c'),
  'suite': 'soak',
  'dependencies': [rig_dep, test_servers_dep, test_heap_dep],
  'depends': test_modules,
  'env': {'no_proxy': '*'},
}
