has_vala = build_vapi and add_languages('vala', native: false, required: get_option('vapi'))

if has_vala
  vala_plugin = shared_module('shout', 'shout.vala',
    # The C that valac writes is not free of warnings.
    c_args: '-w',
    dependencies: [ferry_dep, ferry_vapi_dep],
  )
endif
