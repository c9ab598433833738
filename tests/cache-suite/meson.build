executable('fetch', 'fetch.c', dependencies: ferry_dep)
