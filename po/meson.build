msgfmt = find_program('msgfmt', required: false)
message_template = files(api_name + '.pot')

if msgfmt.found()
  import('i18n').gettext(api_name, args: import('fs').read('xgettext-options').split())
endif
