# The script `run` builds the same targets with libFuzzer.
foreach name : ['cache', 'decoder', 'elf', 'events', 'fields', 'frames', 'head', 'manifest', 'protocol', 'redirect', 'upgrade']
  test_programs += {
    'name': 'corpus-' + name,
    'sources': files('fuzz-@0@.c'.format(name), 'replay.c'),
    'suite': 'fuzz',
    'c_args': '-DCORPUS="@0@"'.format(meson.current_source_dir() / 'corpus' / name),
    'internal': true,
  }
endforeach
