subdir('compose')
