/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/servers/servers.h"

#define TEXT_DOMAIN "ferry-1"

/* First in main(). It makes a locale in which each of Ferry's messages stands in ⟦ and ⟧, and enters it as an app would.
 * Its charset is ASCII, its files lie where no sandbox reaches unasked, and other libraries speak German in it if they can. */
void pseudo_locale_init (void);

/* First in each test. It skips the test if the locale could not be made. */
void pseudo_locale_require (void);
