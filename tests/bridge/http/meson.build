# Whatever the user's proxy settings are, no test may follow them.
http_test_env = {'GIO_USE_PROXY_RESOLVER': 'dummy'}
foreach name : ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy']
  http_test_env += {name: '', name.to_upper(): ''}
endforeach

http_checks_dep = declare_dependency(
  link_with: static_library('http-checks', 'checks.c', dependencies: [test_support_deps, curl_dep.partial_dependency(compile_args: true)]),
  dependencies: [test_servers_dep, test_resolver_dep, dl_dep],
)

http_tests = [
  'bodies',
  'connections',
  'downloads',
  'faults',
  'formats',
  'guest',
  'httpbin',
  'manual',
  'memory',
  'mixed',
  'nginx',
  'parsers',
  'proxy',
  'queue',
  'repeats',
  'servers',
  'trust',
]
foreach name : http_tests
  test_programs += {
    'name': 'http-' + name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'http',
    'dependencies': http_checks_dep,
    'c_args': name != 'formats' ? [] : [
      '-DHAVE_BROTLI=@0@'.format(brotli_dep.found().to_int()),
      '-DHAVE_ZSTD=@0@'.format(zstd_dep.found().to_int()),
    ],
    'env': http_test_env,
    'internal': name == 'parsers',
  }
endforeach

soup_dep = dependency('libsoup-3.0', required: false)
soup_cookies = not soup_dep.found() ? [] : executable('soup-cookies', 'soup-cookies.c',
  dependencies: soup_dep,
  override_options: 'b_sanitize=none',
)

test_programs += {
  'name': 'http-cookies',
  'sources': files('test-cookies.c'),
  'suite': 'http',
  'c_args': [
    '-DHAVE_PSL=@0@'.format(psl_dep.found().to_int()),
    '-DSAMPLES="@0@"'.format(meson.project_source_root() / 'tests/samples'),
  ],
  'dependencies': http_checks_dep,
  'depends': soup_cookies,
  'env': http_test_env + (soup_dep.found() ? {'SOUP_COOKIES': soup_cookies.full_path()} : {}),
}

test_programs += {
  'name': 'http-busy',
  'sources': files('test-busy.c'),
  'suite': 'http',
  'dependencies': http_checks_dep,
  'env': http_test_env,
}

if get_option('examples')
  test_programs += {
    'name': 'http-json-stream',
    'sources': files('test-json-stream.c'),
    'suite': 'http',
    'dependencies': http_checks_dep,
    'depends': json_glib_dep.found() ? json_stream : [],
    'env': http_test_env + (json_glib_dep.found() ? {'JSON_STREAM': json_stream.full_path()} : {}),
  }
endif

subdir('gnutls')
