ferry_sources += files(
  'ferry-block.c',
  'ferry-deliver.c',
)

subdir('gio')
subdir('http')
