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

if get_option('examples')
  test_programs += {
    'name': 'basics',
    'sources': files('test-basics.c'),
    'suite': 'bridge',
    'dependencies': test_servers_dep,
    'depends': basic_examples,
    'env': http_test_env + {'BASICS_DIR': meson.project_build_root() / 'examples/basics'},
  }
endif
