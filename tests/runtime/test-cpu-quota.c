/* SPDX-License-Identifier: MIT */

#include "runtime/platform/ferry-process-private.h"
#include "tests/support/harness.h"

#include <ftw.h>
#include <stdio.h>

static int
remove_entry (const char *path,
              const struct stat *status,
              int type,
              struct FTW *position)
{
  return remove (path);
}

/* @files are paths and their contents in turn, ending with NULL. */
static guint
read_quota_of (const char *const *files)
{
  g_autofree char *root = g_dir_make_tmp ("ferry-cgroup-XXXXXX", NULL);
  guint quota;

  for (; *files != NULL; files += 2)
    {
      g_autofree char *path = g_build_filename (root, files[0], NULL);
      g_autofree char *directory = g_path_get_dirname (path);

      assert_int_equal (g_mkdir_with_parents (directory, 0700), 0);
      assert_true (g_file_set_contents (path, files[1], -1, NULL));
    }

  quota = ferry_process_read_cpu_quota (root);
  assert_int_equal (nftw (root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);

  return quota;
}

#define assert_quota(expected, list, ...) \
  assert_int_equal (read_quota_of ((const char *const[]){ "proc/self/cgroup", list, __VA_ARGS__, NULL }), expected)

static void
a_quota_is_rounded_up (void **state)
{
  assert_quota (2, "0::/app\n", "sys/fs/cgroup/app/cpu.max", "200000 100000\n");
  assert_quota (2, "0::/app\n", "sys/fs/cgroup/app/cpu.max", "150000 100000\n");
  assert_quota (1, "0::/app\n", "sys/fs/cgroup/app/cpu.max", "1000 100000\n");
}

static void
the_tightest_ancestor_counts (void **state)
{
  assert_quota (3, "0::/a/b:c/d\n",
                "sys/fs/cgroup/a/cpu.max", "300000 100000\n",
                "sys/fs/cgroup/a/b:c/cpu.max", "max 100000\n",
                "sys/fs/cgroup/a/b:c/d/cpu.max", "800000 100000\n");
}

static void
a_container_shows_only_its_own_cgroup (void **state)
{
  assert_quota (4, "0::/\n", "sys/fs/cgroup/cpu.max", "400000 100000\n");
  assert_quota (3, "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n3:cpuset:/\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "250000\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
}

static void
anything_else_is_no_limit (void **state)
{
  assert_int_equal (read_quota_of ((const char *const[]){ NULL }), G_MAXUINT);
  assert_quota (G_MAXUINT, "0::/\n", "sys/fs/cgroup/cpu.max", "max 100000\n");
  assert_quota (G_MAXUINT, "0::/\n", "sys/fs/cgroup/cpu.max", "100000 0\n");
  assert_quota (G_MAXUINT, "0::/\n", "sys/fs/cgroup/cpu.max", "100000");
  assert_quota (G_MAXUINT, "1:cpu:/\n", "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n", "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  assert_quota (G_MAXUINT, "nonsense\n:\n", "sys/fs/cgroup/cpu.max", "100000 100000\n");
}

int
main (void)
{
  const struct CMUnitTest tests[] = {
    TEST (a_quota_is_rounded_up),
    TEST (the_tightest_ancestor_counts),
    TEST (a_container_shows_only_its_own_cgroup),
    TEST (anything_else_is_no_limit),
  };

  return cmocka_run_group_tests (tests, NULL, NULL);
}
