project('embedder', 'c', default_options: 'c_std=c11')

plugin = shared_module('status', 'status.c', dependencies: dependency('ferry-1'))

run_target('ask', command: [find_program('ferry-host'), plugin, 'status', get_option('url')])
