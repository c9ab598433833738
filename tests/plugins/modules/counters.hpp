/* SPDX-License-Identifier: MIT */

#pragma once

/* The C++ plugin and its library both have this variable. */
inline int &
shared_counter ()
{
  static int counter;

  return counter;
}

int library_read_counter ();
