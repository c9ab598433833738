ferry_headers += 'runtime/debug/ferry-dump.h'
ferry_sources += files('ferry-debug.c', 'ferry-dump.c')
