ferry_headers += [
  'bridge/ferry-block.h',
  'bridge/ferry-deliver.h',
]

ferry_sources += files(
  'ferry-block.c',
  'ferry-deliver.c',
)

subdir('gio')
subdir('http')
