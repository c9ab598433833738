foreach name : ['block', 'deadlocks', 'deliver', 'who-may-wait']
  test_programs += {
    'name': name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'bridge',
    'dependencies': probes_dep,
  }
endforeach

subdir('gio')
subdir('http')
