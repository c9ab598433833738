/* SPDX-License-Identifier: MIT */

#pragma once

#include "runtime/base/ferry-types-private.h"

#define FERRY_PIN_CACHE_SIZE 256

/* Page numbers that are known to be in a resident module. */
extern atomic_uintptr_t ferry_pin_cache[FERRY_PIN_CACHE_SIZE];

void ferry_pin_module_at (guintptr address);

static inline void
ferry_pin_address (guintptr address)
{
  guintptr page = address >> 12;

  if (address != 0 &&
      G_UNLIKELY (atomic_load_explicit (&ferry_pin_cache[page % FERRY_PIN_CACHE_SIZE], memory_order_relaxed) != page))
    ferry_pin_module_at (address);
}

/* Keeps the module that holds @func mapped for good, whoever calls dlclose().
 * Use it, with no lock held, on each function that Ferry stores. NULL is fine. */
#define ferry_pin(func) ferry_pin_address ((guintptr) (func))
