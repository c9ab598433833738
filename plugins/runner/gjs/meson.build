script_runners += fs.copyfile('runner.js', install: true, install_dir: runner_dir / 'gjs')

# GJS has no search path for modules, so a plugin imports this one as a resource.
script_runners += gnome.compile_resources('ferry', 'ferry.gresource.xml',
  gresource_bundle: true,
  build_by_default: true,
  install: true,
  install_dir: runner_dir / 'gjs',
)
