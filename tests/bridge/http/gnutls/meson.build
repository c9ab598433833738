# The library, linked again for `.ci/libcurl-test gnutls`. Debian's GnuTLS flavour of libcurl has
# a name and symbol versions of its own, so the loader cannot put it in the other's place.
gnutls_flavour_deps = []
foreach dep : ferry_private_deps
  gnutls_flavour_deps += dep.name() == 'libcurl' ? [] : dep
endforeach

shared_library(api_name,
  objects: libferry_internal.extract_all_objects(recursive: true),
  dependencies: gnutls_flavour_deps,
  link_args: ['-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions', '-l:libcurl-gnutls.so.4'],
  soversion: '0',
  build_by_default: false,
)
