/* SPDX-License-Identifier: MIT */

/* main() makes a runtime and blocks on a GET. */

#include <ferry.h>

static gboolean
print_status (FerryHandle *handle,
              const char *url,
              GError **error)
{
  g_autoptr (FerryHttpResponse) response = ferry_block_on (handle, ferry_http_get (handle, url), error);

  if (response == NULL)
    return FALSE;

  g_print ("Status %u, %" G_GSIZE_FORMAT " bytes\n",
           ferry_http_response_get_status (response),
           g_bytes_get_size (ferry_http_response_get_body (response)));
  return TRUE;
}

int
main (int argc,
      char **argv)
{
  g_autoptr (FerryRuntime) runtime = NULL;
  g_autoptr (GError) error = NULL;

  if (argc != 2)
    {
      g_printerr ("Usage: %s URL\n", argv[0]);
      return 2;
    }

  runtime = ferry_runtime_new (&error, "workers", 1, NULL);
  if (runtime == NULL ||
      !print_status (ferry_runtime_get_handle (runtime), argv[1], &error) ||
      !ferry_runtime_shutdown (runtime, FERRY_FOREVER, &error))
    {
      g_printerr ("%s\n", error->message);
      return 1;
    }

  return 0;
}
