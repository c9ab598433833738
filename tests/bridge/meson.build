foreach name : ['block', 'deadlocks', 'deliver', 'who-may-wait']
  test_programs += {
    'name': name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'bridge',
    'dependencies': probes_dep,
  }
endforeach

if get_option('examples')
  test_programs += {
    'name': 'basics',
    'sources': files('test-basics.c'),
    'suite': 'bridge',
    'depends': basic_examples,
    'env': {'BASICS_DIR': meson.project_build_root() / 'examples/basics'},
  }
endif

subdir('gio')
subdir('http')
