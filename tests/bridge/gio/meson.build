foreach name : ['gio-call', 'gio-task', 'streams']
  test_programs += {'name': name, 'sources': files('test-@0@.c'.format(name)), 'suite': 'gio'}
endforeach
