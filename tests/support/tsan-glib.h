/* SPDX-License-Identifier: MIT */

/* ThreadSanitizer cannot see how a stock GLib synchronises. The tsan-*.c files make a library
 * that is preloaded into each test and its children. It stands in front of GLib's functions, and
 * reports the ordering that each one promises. That covers calls from GObject and GIO too, but
 * not those that a library makes to itself. These files are not instrumented. */

#pragma once

#include <dlfcn.h>
#include <gio/gio.h>
#include <sanitizer/tsan_interface.h>

/* A child such as nginx has no sanitizer. */
#pragma weak __tsan_acquire
#pragma weak __tsan_release

/* GLib's own definition of a function. */
#define REAL(name)                                            \
  (__extension__({                                            \
    static void *cache;                                       \
    void *found = __atomic_load_n (&cache, __ATOMIC_RELAXED); \
    if (found == NULL)                                        \
      {                                                       \
        found = dlsym (RTLD_NEXT, #name);                     \
        __atomic_store_n (&cache, found, __ATOMIC_RELAXED);   \
      }                                                       \
    (__typeof__ (&(name))) found;                             \
  }))

static inline void
acquire (const volatile void *address)
{
  if (__tsan_acquire != NULL && address != NULL)
    __tsan_acquire ((void *) address);
}

static inline void
release (const volatile void *address)
{
  if (__tsan_release != NULL && address != NULL)
    __tsan_release ((void *) address);
}

static inline gboolean
acquire_if (gboolean condition,
            const volatile void *address)
{
  if (condition)
    acquire (address);

  return condition;
}

/* Defines a function of one argument, which acquires it after the real call. */
#define ACQUIRES(name, Type) \
  void (name) (Type object)  \
  {                          \
    REAL (name)              \
    (object);                \
    acquire (object);        \
  }

/* The same, when the real call returns TRUE. */
#define MAY_ACQUIRE(name, Type)                       \
  gboolean (name) (Type object)                       \
  {                                                   \
    return acquire_if (REAL (name) (object), object); \
  }

/* Defines one that releases its argument before the real call. */
#define RELEASES(name, Type) \
  void (name) (Type object)  \
  {                          \
    release (object);        \
    REAL (name)              \
    (object);                \
  }

/* Defines one that drops a reference, and so may run destroy notifies. */
#define UNREFS(name, Type)  \
  void (name) (Type object) \
  {                         \
    release (object);       \
    acquire (object);       \
    REAL (name)             \
    (object);               \
  }
