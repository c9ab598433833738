# Whatever the user's proxy settings are, no test may follow them.
http_test_env = {'GIO_USE_PROXY_RESOLVER': 'dummy'}
foreach name : ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy']
  http_test_env += {name: '', name.to_upper(): ''}
endforeach

http_checks_dep = declare_dependency(
  link_with: static_library('http-checks', 'checks.c', dependencies: [test_support_deps, curl_dep.partial_dependency(compile_args: true)]),
  dependencies: [test_servers_dep, test_resolver_dep, dl_dep],
)

http_test_args = ['-DSAMPLES="@0@"'.format(meson.project_source_root() / 'tests/samples')]
foreach name, dep : {'BROTLI': brotli_dep, 'PSL': psl_dep, 'ZSTD': zstd_dep}
  http_test_args += '-DHAVE_@0@=@1@'.format(name, dep.found().to_int())
endforeach

http_tests = [
  'bodies',
  'connections',
  'downloads',
  'faults',
  'feeds',
  'formats',
  'guest',
  'httpbin',
  'interceptors',
  'lending',
  'manual',
  'memory',
  'mixed',
  'nginx',
  'parsers',
  'proxy',
  'queue',
  'repeats',
  'resume',
  'servers',
  'sign-in',
  'trust',
]
foreach name : http_tests
  test_programs += {
    'name': 'http-' + name,
    'sources': files('test-@0@.c'.format(name)),
    'suite': 'http',
    'dependencies': [http_checks_dep, name == 'mixed' ? test_heap_dep : []],
    'c_args': http_test_args,
    'env': http_test_env,
    'internal': name in ['lending', 'parsers'],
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
  'c_args': http_test_args,
  'dependencies': http_checks_dep,
  'depends': soup_cookies,
  'env': http_test_env + (soup_dep.found() ? {'SOUP_COOKIES': soup_cookies.full_path()} : {}),
}

foreach name : ['cache', 'cache-client', 'cache-disk', 'cache-invalidation', 'cache-keys', 'kills']
  test_programs += {
    'name': 'http-' + name,
    'sources': files('test-@0@.c'.format(name), 'cache-checks.c'),
    'suite': 'http',
    'c_args': '-DSAMPLES="@0@"'.format(meson.project_source_root() / 'tests/samples'),
    'dependencies': http_checks_dep,
    'env': http_test_env,
    'internal': name == 'kills',
  }
endforeach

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
subdir('websocket')
