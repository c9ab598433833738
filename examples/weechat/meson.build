weechat_dep = dependency('weechat', required: get_option('weechat'), include_type: 'system')
libxml_dep = dependency('libxml-2.0', required: get_option('weechat'), include_type: 'system')

if weechat_dep.found() and libxml_dep.found()
  weechat_plugin = shared_module('title', 'title.c',
    name_prefix: '',
    dependencies: [ferry_dep, weechat_dep, libxml_dep],
  )
endif
