subdir('gio')
subdir('http')
