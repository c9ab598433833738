/* SPDX-License-Identifier: MIT */

#pragma once

#include <ferry.h>

#include "tests/bench/bench.h"

#define TO_POINTER(number) ((gpointer) (gintptr) (number))
#define TO_LONG(pointer) ((long) (gintptr) (pointer))

/* Of the runtime under measurement. */
extern FerryHandle *handle;

/* Tables that end with an empty entry. */
extern const Workload task_workloads[];
extern const Workload bridge_workloads[];
extern const Workload http_workloads[];
extern const Workload https_workloads[];
extern const Workload flood_workloads[];
extern const Workload strain_workloads[];

gpointer return_argument (gpointer data, GError **error);

/* Runs @func as a task and returns its result, which is a number. */
long run_task (FerryFunc func, long argument);

/* Runs @count tasks, numbered from 1, and adds up their results. For use in a task. */
long spawn_and_sum (FerryFunc func, long count);

/* The loop thread runs @total jobs, numbered from 1, with @in_flight of them at a time. */
long run_jobs (FerryFunc func, long total, long in_flight);

typedef void (*CheckFunc) (FerryHttpResponse *response);

/* HTTP_CONCURRENCY tasks get @url through the shared client, HTTP_REQUESTS times in all. */
long run_fetchers (const char *url, CheckFunc check);

/* Frees the clients and the plugin host that the HTTPS workloads keep between rounds. */
void release_https (void);
