subdir('demo-server')
