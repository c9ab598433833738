pseudo_catalog = []
catalog_path = ''
if msgfmt.found()
  pseudo_catalog = custom_target('pseudo-catalog',
    input: custom_target('pseudo-translation',
      input: message_template,
      output: 'xx.po',
      command: [find_program('pseudo-translate.py'), '@INPUT@'],
      capture: true,
    ),
    output: 'xx.mo',
    command: [msgfmt, '--check-format', '--output-file', '@OUTPUT@', '@INPUT@'],
  )
  catalog_path = pseudo_catalog.full_path()
endif

pseudo_locale_dep = declare_dependency(
  link_with: static_library('test-pseudo-locale', 'pseudo-locale.c',
    c_args: '-DCATALOG="@0@"'.format(catalog_path),
    dependencies: test_support_deps,
  ),
)

# As one of the HTTP suite, the first also runs on each other libcurl.
foreach name, suite : {'http': 'http', 'plugins': 'messages', 'host': 'messages'}
  test_programs += {
    'name': 'messages-' + name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': suite,
    'dependencies': [pseudo_locale_dep, stage_dep],
    'depends': [pseudo_catalog, isolation_modules, test_modules, ferry_runner, script_runners, build_gir ? ferry_gir : []],
    'env': build_gir ? {'FERRY_TESTS_HAVE_TYPELIB': '1'} : {},
  }
endforeach
