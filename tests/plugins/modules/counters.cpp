/* SPDX-License-Identifier: MIT */

/* A C++ library that is not a plugin. */

#include "counters.hpp"

int
library_read_counter ()
{
  return shared_counter ();
}
