basic_examples = []

foreach name : ['blocking-get', 'hello-job', 'refused-callback', 'sum-channel']
  basic_examples += executable(name, name + '.c', dependencies: ferry_dep)
endforeach
