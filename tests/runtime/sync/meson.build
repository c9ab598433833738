foreach name : ['interval', 'join-set', 'select', 'semaphore', 'wait-fd']
  test_programs += {'name': name, 'sources': files('test-@0@.c'.format(name)), 'suite': 'sync'}
endforeach
