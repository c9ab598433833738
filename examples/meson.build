subdir('basics')
subdir('demo-server')
subdir('json-stream')
subdir('plugins')
