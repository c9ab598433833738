test_data_dir = meson.current_build_dir()
test_data = [import('gnome').compile_schemas(depend_files: 'org.example.Cafe.gschema.xml')]

foreach name : ['a', 'b']
  test_data += import('gnome').compile_resources('bundle-' + name, '../modules/resource-@0@.gresource.xml'.format(name),
    source_dir: '../modules',
    gresource_bundle: true,
  )
endforeach
