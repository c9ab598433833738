# So that both compilers and clang-tidy see what the script here builds elsewhere.
static_library('outsiders', 'hello.c', 'embedder/embedder.c', 'embedder/status.c', dependencies: ferry_dep)
