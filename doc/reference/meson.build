reference_config = configure_file(
  input: 'ferry.toml.in',
  output: 'ferry.toml',
  configuration: {'VERSION': meson.project_version()},
)

custom_target('reference',
  input: [ferry_gir[0], reference_config],
  output: api_name,
  depfile: api_name + '.d',
  command: [
    find_program('python3'), files('build.py'),
    '--gi-docgen', gi_docgen,
    '--depfile', '@DEPFILE@',
    '--work-dir', '@PRIVATE_DIR@',
    get_option('werror') ? ['--fatal-warnings'] : [],
    '@INPUT@', '@OUTPUT@',
  ],
  build_by_default: true,
  install: standalone,
  install_dir: get_option('datadir') / 'doc',
)
