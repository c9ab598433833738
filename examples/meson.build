subdir('basics')
subdir('demo-server')
subdir('plugins')
