# It needs optimisation to fill the registers, and sanitizers would have to be told of its stacks.
if '-DFERRY_USE_UCONTEXT' not in ferry_c_args
  # Debian's musl-gcc links glibc's libgcc.
  has_unwinder = cc.has_header_symbol('features.h', '__GLIBC__') or cc.has_function('_Unwind_Backtrace', prefix: '#include <unwind.h>')
  test('context',
    executable('test-context', 'test-context.c', meson.project_source_root() / 'runtime/platform/ferry-context-@0@.S'.format(cpu),
      c_args: has_unwinder ? [] : '-DLACKS_UNWINDER',
      dependencies: cc.find_library('m'),
      include_directories: root_inc,
      override_options: ['optimization=2', 'b_sanitize=none'],
    ),
    suite: 'platform',
  )
endif
