ferry_sources += files(
  'base/ferry-debug.c',
  'base/ferry-error.c',
  'base/ferry-i18n.c',
  'base/ferry-marks.c',
  'platform/ferry-blocks.c',
  'platform/ferry-cpus-linux.c',
  'platform/ferry-exceptions-itanium.c',
  'platform/ferry-fiber.c',
  'platform/ferry-futex-linux.c',
  'platform/ferry-lender-linux.c',
  'platform/ferry-lock.c',
  'platform/ferry-pin-elf.c',
  'platform/ferry-poller-epoll.c',
  'platform/ferry-process-linux.c',
  'platform/ferry-signal-fd-linux.c',
  'platform/ferry-signals-posix.c',
  'platform/ferry-spin.c',
  'platform/ferry-stack-linux.c',
  'platform/ferry-threads-posix.c',
  'core/ferry-backlog.c',
  'core/ferry-batch.c',
  'core/ferry-cascade.c',
  'core/ferry-close.c',
  'core/ferry-current.c',
  'core/ferry-describe.c',
  'core/ferry-future.c',
  'core/ferry-handle-objects.c',
  'core/ferry-handle.c',
  'core/ferry-home.c',
  'core/ferry-loop.c',
  'core/ferry-pump.c',
  'core/ferry-timer.c',
  'core/ferry-tree.c',
  'core/ferry-wait.c',
  'core/ferry-waiter.c',
  'core/ferry-work.c',
  'exec/ferry-counters.c',
  'exec/ferry-current-thread.c',
  'exec/ferry-executor.c',
  'exec/ferry-job.c',
  'exec/ferry-network.c',
  'exec/ferry-object-scope.c',
  'exec/ferry-pool.c',
  'exec/ferry-runtime.c',
  'exec/ferry-scheduler-life.c',
  'exec/ferry-scheduler.c',
  'exec/ferry-scope.c',
  'exec/ferry-task.c',
  'exec/ferry-wind-up.c',
  'exec/ferry-worker.c',
  'sync/ferry-channel.c',
  'sync/ferry-group.c',
  'sync/ferry-interval.c',
  'sync/ferry-join-set.c',
  'sync/ferry-notified.c',
  'sync/ferry-promise.c',
  'sync/ferry-receiver.c',
  'sync/ferry-select.c',
  'sync/ferry-semaphore.c',
  'sync/ferry-sender.c',
  'sync/ferry-sleep.c',
  'sync/ferry-wait-fd.c',
  'sync/ferry-with-cancellable.c',
  'inspect/ferry-dump.c',
)

# Assembly is built apart, since it cannot take a precompiled header.
ferry_assembly = []
cpu = host_machine.cpu_family()
if get_option('context_switch') == 'auto' and cpu in ['x86_64', 'aarch64'] and cc.sizeof('void *') == 8
  ferry_assembly += static_library('ferry-assembly', 'platform/ferry-context-@0@.S'.format(cpu), pic: true).extract_all_objects(recursive: false)
else
  ferry_sources += files('platform/ferry-context-ucontext.c')
  ferry_c_args += '-DFERRY_USE_UCONTEXT'
endif

ferry_gdb_script = meson.current_source_dir() / 'inspect/ferry-gdb.py'
if standalone
  install_data(ferry_gdb_script, install_dir: get_option('datadir') / api_name)
endif
