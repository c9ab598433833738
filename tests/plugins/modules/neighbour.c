/* SPDX-License-Identifier: MIT */

/* A library that is not a plugin. */

int neighbour_get_number (void);

int
neighbour_get_number (void)
{
  return 42;
}
