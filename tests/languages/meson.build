language_depends = [ferry_gir, ferry_runner, script_runners]
language_tests = {
  'loading': ['test_loading.py', []],
  'python': ['test_behaviours.py', ['Python'] + (seccomp_dep.found() ? ['SandboxedPython'] : [])],
  'javascript': ['test_behaviours.py', ['JavaScript'] + (seccomp_dep.found() ? ['SandboxedJavaScript'] : [])],
}

vala_subject = 'none'
if has_vala
  # The C that valac writes is not free of warnings.
  vala_subject = shared_module('subject', 'subject.vala', c_args: '-w', dependencies: [ferry_dep, ferry_vapi_dep])
  language_tests += {'vala': ['test_behaviours.py', ['Vala']]}
endif

foreach name, parts : language_tests
  test('languages-' + name, interpret,
    args: ['python', '-B', files(parts[0]), demo_server, vala_subject, parts[1]],
    depends: language_depends,
    env: bindings_env,
    suite: 'languages',
    timeout: 300,
  )
endforeach

test('languages-manual', interpret,
  args: ['python', files('test_manual.py'), ferry_host, demo_server],
  depends: language_depends,
  env: bindings_env,
  suite: 'languages',
  timeout: 300,
)

# So that the template is known to compile.
if has_vala
  shared_module('vala-template', vala_template, c_args: '-w', dependencies: [ferry_dep, ferry_vapi_dep])
endif
