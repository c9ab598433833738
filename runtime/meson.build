ferry_sources += files(
  'base/ferry-blocks.c',
  'base/ferry-lock.c',
  'ferry-core.c',
  'ferry-counters.c',
  'ferry-error.c',
  'ferry-runtime.c',
  'future/ferry-future.c',
  'future/ferry-notified.c',
  'future/ferry-promise.c',
  'future/ferry-with-cancellable.c',
  'future/ferry-work.c',
  'platform/ferry-futex-linux.c',
  'platform/ferry-pin-elf.c',
  'platform/ferry-poller-epoll.c',
  'platform/ferry-process-linux.c',
  'platform/ferry-signal-fd-linux.c',
  'platform/ferry-stack-linux.c',
  'platform/ferry-threads-posix.c',
  'pool/ferry-job.c',
  'pool/ferry-pool.c',
  'scope/ferry-close.c',
  'scope/ferry-handle.c',
  'scope/ferry-home.c',
  'scope/ferry-scope.c',
  'scope/ferry-tree.c',
  'sync/ferry-channel.c',
  'sync/ferry-receiver.c',
  'sync/ferry-sender.c',
  'task/ferry-current-thread.c',
  'task/ferry-fiber.c',
  'task/ferry-scheduler-life.c',
  'task/ferry-scheduler.c',
  'task/ferry-task.c',
  'task/ferry-worker.c',
  'time/ferry-sleep.c',
  'time/ferry-timeout.c',
  'time/ferry-timer.c',
  'wait/ferry-current.c',
  'wait/ferry-loop.c',
  'wait/ferry-pump.c',
  'wait/ferry-spin.c',
  'wait/ferry-wait.c',
  'wait/ferry-waiter.c',
)

cpu = host_machine.cpu_family()
if get_option('context_switch') == 'auto' and cpu in ['x86_64', 'aarch64'] and cc.sizeof('void *') == 8
  ferry_sources += files('platform/ferry-context-@0@.S'.format(cpu))
else
  ferry_sources += files('platform/ferry-context-ucontext.c')
  ferry_c_args += '-DFERRY_USE_UCONTEXT'
endif

subdir('compose')
subdir('debug')
