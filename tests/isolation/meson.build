stage_dep = declare_dependency(
  link_with: static_library('test-isolation-stage', 'stage.c', dependencies: test_support_deps),
  dependencies: rig_dep,
)

foreach name : ['everywhere', 'rogues']
  test_programs += {
    'name': 'isolation-' + name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'isolation',
    'dependencies': stage_dep,
    'depends': [isolation_modules, ferry_runner],
  }
endforeach
