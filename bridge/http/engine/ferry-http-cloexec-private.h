/* SPDX-License-Identifier: MIT */

#pragma once

#include <curl/curl.h>

/* Before 8.9, libcurl may open pairs of descriptors for itself that a child would inherit: one
 * for each multi handle, and one for each name look-up. It has no option or callback for them, so
 * they are found by the way Linux numbers descriptors and inodes. With a later libcurl none of that runs. */

/* curl_multi_init(), with that pair close-on-exec. */
CURLM *ferry_http_cloexec_multi_init (void);

/* Makes @fd and its other end close-on-exec, unless @fd is so already. */
void ferry_http_cloexec_pair (int fd);
