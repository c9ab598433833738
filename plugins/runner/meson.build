# The library looks for it in this place, relative to itself: see ferry_find_runner().
ferry_runner = executable('ferry-runner', 'main.c',
  dependencies: ferry_dep,
  install: true,
  install_dir: get_option('libdir') / api_name,
  install_rpath: '$ORIGIN/..',
)

ferry_crash_source = files('ferry-crash-linux.c')

# The runners of scripts lie beside it, in a build directory as in a prefix.
script_runners = []
if build_gir
  fs = import('fs')
  runner_dir = get_option('libdir') / api_name
  subdir('python')
  subdir('gjs')
endif
