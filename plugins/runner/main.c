/* SPDX-License-Identifier: MIT */

#include <ferry.h>

int
main (int argc,
      char **argv)
{
  return ferry_runner_main (argc, argv);
}
