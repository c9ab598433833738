foreach name : ['dump', 'logging']
  test_programs += {
    'name': name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'runtime',
    'dependencies': probes_dep,
  }
endforeach

# The sanitizers do not run under a debugger.
if get_option('debug') and get_option('b_sanitize') == 'none'
  debuggee = executable('debuggee', 'debuggee.c', dependencies: ferry_dep)

  test_programs += {
    'name': 'gdb',
    'sources': files('test-gdb.c'),
    'suite': 'runtime',
    'depends': debuggee,
    'env': {'DEBUGGEE': debuggee.full_path(), 'GDB_SCRIPT': ferry_gdb_script},
  }
endif
