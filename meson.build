project('ferry', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

api_version = '1'
api_name = 'ferry-' + api_version
cc = meson.get_compiler('c')

# A project that embeds Ferry installs only what its app needs in order to run.
standalone = not meson.is_subproject()

gio_dep = dependency('gio-2.0', version: '>= 2.74')
gmodule_dep = dependency('gmodule-no-export-2.0', version: '>= 2.74')
curl_dep = dependency('libcurl', version: '>= 7.88')
brotli_dep = dependency('libbrotlidec', required: get_option('brotli'))
zstd_dep = dependency('libzstd', version: '>= 1.3', required: get_option('zstd'))
psl_dep = dependency('libpsl', version: '>= 0.20', required: get_option('psl'))
zlib_dep = dependency('zlib', version: '>= 1.2.9')
seccomp_dep = dependency('libseccomp', version: '>= 2.5', required: get_option('sandbox'))
sysprof_dep = dependency('sysprof-capture-4', version: '>= 3.38', required: get_option('sysprof'))
threads_dep = dependency('threads')
dl_dep = dependency('dl')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  cc.get_supported_arguments(
    '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
    '-Wno-cast-function-type',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    # A large frame must not step over a task's guard pages.
    '-fstack-clash-protection',
  ),
  language: 'c',
)

subdir('include')
root_inc = [include_directories('.'), public_inc]

soversion = '0'

ferry_sources = []
ferry_c_args = [
  '-DG_LOG_DOMAIN="Ferry"',
  '-DFERRY_API_NAME="@0@"'.format(api_name),
  '-DFERRY_HAVE_SYSPROF=@0@'.format(sysprof_dep.found().to_int()),
  '-DFERRY_LOCALE_DIR="@0@"'.format(get_option('prefix') / get_option('localedir')),
  '-DFERRY_SONAME="lib@0@.so.@1@"'.format(api_name, soversion),
]

subdir('runtime')
subdir('bridge')
subdir('plugins')

ferry_private_deps = [gio_dep, gmodule_dep, curl_dep, brotli_dep, zstd_dep, psl_dep, zlib_dep, seccomp_dep, sysprof_dep, threads_dep, dl_dep]

# The same objects serve the shared library and the tests that reach inside it.
libferry_internal = static_library('ferry-internal', ferry_sources,
  c_args: ferry_c_args + cc.get_supported_arguments('-fno-semantic-interposition', '-fno-plt'),
  dependencies: ferry_private_deps,
  include_directories: root_inc,
  objects: ferry_assembly,
  c_pch: 'runtime/base/ferry-precompiled.h',
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

libferry = shared_library(api_name,
  link_whole: libferry_internal,
  # For the pkg-config file of a build that is not installed.
  include_directories: public_inc,
  dependencies: ferry_private_deps,
  # Ferry's threads outlive a host's dlclose() of the plugin that brought it in. Sysprof's library is a static one.
  link_args: ['-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions', '-Wl,--exclude-libs,libsysprof-capture-4.a'],
  version: soversion + '.0.0',
  install: true,
)

ferry_dep = declare_dependency(
  link_with: libferry,
  dependencies: gio_dep,
  include_directories: root_inc,
)
ferry_internal_dep = declare_dependency(
  link_with: libferry_internal,
  dependencies: ferry_private_deps,
  include_directories: root_inc,
)
meson.override_dependency(api_name, ferry_dep)

if standalone
  import('pkgconfig').generate(libferry,
    name: 'Ferry',
    description: 'Asynchronous work and HTTP from synchronous callbacks',
    filebase: api_name,
    subdirs: api_name,
    requires: gio_dep,
    variables: {'vapidir': '${prefix}' / get_option('datadir') / 'vala' / 'vapi'},
    uninstalled_variables: {'vapidir': meson.current_build_dir()},
  )
endif

introspection = get_option('introspection').disable_auto_if(not standalone or meson.is_cross_build()).require(
  get_option('b_sanitize') == 'none',
  error_message: 'no interpreter can load a sanitized library',
)
build_gir = dependency('gobject-introspection-1.0', required: introspection).found()
vapi = get_option('vapi').require(build_gir, error_message: 'the Vala binding is made from the introspection data')
build_vapi = find_program('vapigen', required: vapi).found()

if build_gir
  gnome = import('gnome')
  ferry_gir = gnome.generate_gir(libferry,
    sources: [ferry_h, ferry_headers, ferry_sources],
    namespace: 'Ferry',
    nsversion: api_version,
    header: 'ferry.h',
    includes: 'Gio-2.0',
    export_packages: api_name,
    include_directories: root_inc,
    dependencies: gio_dep,
    extra_args: ['--quiet', '--warn-all'],
    fatal_warnings: get_option('werror'),
    install: true,
    install_gir: standalone,
  )
endif

subdir('plugins/runner')
subdir('plugins/cli')
subdir('po')

if build_vapi
  ferry_vapi_dep = gnome.generate_vapi(api_name, sources: ferry_gir[0], packages: 'gio-2.0', install: standalone)
endif

documentation = get_option('documentation').require(build_gir,
  error_message: 'the reference is made from the introspection data',
)
gi_docgen = find_program('gi-docgen', required: documentation)
if gi_docgen.found()
  subdir('doc/reference')
endif

if standalone and get_option('examples')
  subdir('examples')
endif

cmocka_dep = dependency('cmocka',
  required: get_option('tests').require(standalone, error_message: 'the tests do not run in a subproject'),
)
if cmocka_dep.found()
  subdir('tests')
endif
