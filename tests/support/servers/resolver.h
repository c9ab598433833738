/* SPDX-License-Identifier: MIT */

#pragma once

#include "tests/support/runtimes.h"

/* A program that links this has a getaddrinfo() that asks no name server:
 *
 *   stuck*.test     blocks until resolver_release(), and is then not found
 *   *.example.test  is 127.0.0.1
 *   any other name  is not found */

/* Returns once a look-up is blocked. */
void resolver_wait_until_stuck (void);

/* Ends the blocked look-ups, and lets later ones fail at once until resolver_reset(). */
void resolver_release (void);
void resolver_reset (void);
