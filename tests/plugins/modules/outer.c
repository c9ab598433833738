/* SPDX-License-Identifier: MIT */

/* A library that is not a plugin, and finds another through $ORIGIN. */

int inner_get_number (void);
int outer_get_number (void);

int
outer_get_number (void)
{
  return inner_get_number () + 1;
}
