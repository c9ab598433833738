/* SPDX-License-Identifier: MIT */

#include "tests/support/servers/resolver.h"

#include <dlfcn.h>
#include <netdb.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static guint n_stuck;
static gboolean is_released;

static void
get_stuck (void)
{
  pthread_mutex_lock (&lock);
  n_stuck++;
  pthread_cond_broadcast (&changed);
  while (!is_released)
    pthread_cond_wait (&changed, &lock);
  n_stuck--;
  pthread_cond_broadcast (&changed);
  pthread_mutex_unlock (&lock);
}

int
getaddrinfo (const char *name,
             const char *service,
             const struct addrinfo *req,
             struct addrinfo **pai)
{
  __typeof__ (&getaddrinfo) real = dlsym (RTLD_NEXT, "getaddrinfo");
  struct addrinfo numeric = req != NULL ? *req : (struct addrinfo){ 0 };

  if (name != NULL && g_str_has_prefix (name, "stuck"))
    get_stuck ();
  else if (name != NULL && g_str_has_suffix (name, ".example.test"))
    name = "127.0.0.1";

  numeric.ai_flags = (numeric.ai_flags | AI_NUMERICHOST) & ~AI_ADDRCONFIG;
  return real (name, service, &numeric, pai) == 0 ? 0 : EAI_NONAME;
}

void
resolver_wait_until_stuck (void)
{
  pthread_mutex_lock (&lock);
  while (n_stuck == 0)
    pthread_cond_wait (&changed, &lock);
  pthread_mutex_unlock (&lock);
}

void
resolver_release (void)
{
  pthread_mutex_lock (&lock);
  is_released = TRUE;
  pthread_cond_broadcast (&changed);
  while (n_stuck > 0)
    pthread_cond_wait (&changed, &lock);
  pthread_mutex_unlock (&lock);
}

void
resolver_reset (void)
{
  pthread_mutex_lock (&lock);
  is_released = FALSE;
  pthread_mutex_unlock (&lock);
}
