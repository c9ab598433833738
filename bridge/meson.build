ferry_headers += [
  'bridge/ferry-block.h',
  'bridge/ferry-deliver.h',
]

subdir('gio')
subdir('http')
