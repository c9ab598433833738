shared_module('abi-plugin', 'plugin.c', dependencies: ferry_dep)
