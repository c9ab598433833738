stage_args = ['-DHAS_SANDBOX=@0@'.format(seccomp_dep.found().to_int()), '-DHAS_EXAMPLES=@0@'.format(get_option('examples').to_int())]
stage_dep = declare_dependency(
  link_with: static_library('test-isolation-stage', 'stage.c', c_args: stage_args, dependencies: test_support_deps),
  compile_args: stage_args,
  dependencies: [rig_dep, test_servers_dep],
)

foreach name : ['everywhere', 'rogues', 'sandbox', 'broker']
  test_programs += {
    'name': 'isolation-' + name,
    'sources': files('test-@0@.c'.format(name)) + (name == 'broker' ? web_socket_servers : []),
    'suite': 'isolation',
    'dependencies': [stage_dep, name == 'broker' ? http_checks_dep : [], name == 'rogues' ? test_heap_dep : [], test_resolver_dep],
    'env': web_socket_env,
    'depends': [isolation_modules, ferry_runner, get_option('examples') ? example_plugins : []],
  }
endforeach

test_programs += {'name': 'permissions', 'sources': files('test-permissions.c'), 'suite': 'isolation', 'internal': true}
