/* SPDX-License-Identifier: MIT */

/* An easy handle that is set up once and reused, with libcurl's defaults for TLS. */

#pragma once

#include "tests/bench/bench.h"

#include <curl/curl.h>
#include <semaphore.h>
#include <stdbool.h>

enum
{
  STREAM_BUFFER = 256 * 1024
};

typedef struct
{
  CURL *easy;
  bool secure;
  long expected, received;
  sem_t done;
} Transfer;

static inline size_t
count_body (char *data, size_t size, size_t count, void *transfer)
{
  ((Transfer *) transfer)->received += count;
  return count;
}

static inline Transfer *
transfer_new (bool secure, const char *path, long expected)
{
  Transfer *transfer = calloc (1, sizeof *transfer);
  char url[64];

  CHECK (transfer && (transfer->easy = curl_easy_init ()));
  transfer->secure = secure;
  transfer->expected = expected;
  sem_init (&transfer->done, 0, 0);
  snprintf (url, sizeof url, "%s://127.0.0.1:%d%s", secure ? "https" : "http", secure ? server_tls_port () : server_port (), path);
  curl_easy_setopt (transfer->easy, CURLOPT_URL, url);
  curl_easy_setopt (transfer->easy, CURLOPT_PROXY, "");
  curl_easy_setopt (transfer->easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt (transfer->easy, CURLOPT_WRITEFUNCTION, count_body);
  curl_easy_setopt (transfer->easy, CURLOPT_WRITEDATA, transfer);
  curl_easy_setopt (transfer->easy, CURLOPT_PRIVATE, transfer);
  if (expected > STREAM_BUFFER)
    curl_easy_setopt (transfer->easy, CURLOPT_BUFFERSIZE, (long) STREAM_BUFFER);
  return transfer;
}

static inline void
transfer_verify (Transfer *transfer, CURLcode result)
{
  long status = 0, version = 0;

  curl_easy_getinfo (transfer->easy, CURLINFO_RESPONSE_CODE, &status);
  CHECK (result == CURLE_OK && status == 200 && transfer->received == transfer->expected);
  if (transfer->secure)
    CHECK (curl_easy_getinfo (transfer->easy, CURLINFO_HTTP_VERSION, &version) == CURLE_OK && version == CURL_HTTP_VERSION_2_0);
  transfer->received = 0;
}

/* Which request of its connection the last one to COUNTED_PATH was. */
static inline long
transfer_get_count (Transfer *transfer)
{
  struct curl_header *header;

  CHECK (curl_easy_header (transfer->easy, COUNT_HEADER, 0, CURLH_HEADER, -1, &header) == CURLHE_OK);
  return parse_count (header->value);
}
