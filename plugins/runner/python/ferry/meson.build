foreach file : ['__init__.py', '_call.py', '_errors.py', '_gi.py', '_hooks.py', '_http.py', '_loop.py', '_main.py', '_values.py', 'py.typed']
  script_runners += fs.copyfile(file, install: true, install_dir: runner_dir / 'python' / 'ferry')
endforeach
