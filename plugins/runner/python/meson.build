script_runners += fs.copyfile('runner.py', install: true, install_dir: runner_dir / 'python')
subdir('ferry')

# Whoever runs a plugin can seldom write to the prefix, so Python would compile the module at each start.
system_python = find_program('/usr/bin/python3', 'python3', required: false)
if system_python.found()
  meson.add_install_script(system_python, files('compile.py'), runner_dir / 'python')
endif
