ferry_sources += files(
  'ferry-group.c',
  'ferry-interval.c',
  'ferry-join-set.c',
  'ferry-select.c',
  'ferry-semaphore.c',
  'ferry-wait-fd.c',
)
