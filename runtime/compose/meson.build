ferry_headers += [
  'runtime/compose/ferry-interval.h',
  'runtime/compose/ferry-join-set.h',
  'runtime/compose/ferry-select.h',
  'runtime/compose/ferry-semaphore.h',
  'runtime/compose/ferry-wait-fd.h',
]

ferry_sources += files(
  'ferry-group.c',
  'ferry-interval.c',
  'ferry-join-set.c',
  'ferry-select.c',
  'ferry-semaphore.c',
  'ferry-wait-fd.c',
)
