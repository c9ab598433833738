foreach name : ['dump']
  test_programs += {
    'name': name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'runtime',
    'dependencies': probes_dep,
  }
endforeach
