ferry_sources += files('ferry-debug.c', 'ferry-dump.c')

ferry_gdb_script = meson.current_source_dir() / 'ferry-gdb.py'
install_data(ferry_gdb_script, install_dir: get_option('datadir') / api_name)
