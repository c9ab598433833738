subdir('demo-server')
subdir('plugins')
