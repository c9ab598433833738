test_programs += {'name': 'composing', 'sources': files('test-composing.c'), 'suite': 'doc'}

test('code-blocks', find_program('python3'),
  args: [files('test_code_blocks.py'), meson.project_source_root(), meson.project_build_root()],
  suite: 'doc',
)
