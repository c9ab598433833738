/* SPDX-License-Identifier: MIT */

/* Lists 1,000 plugins and loads 100 of them, with Ferry and with libpeas in turn, each time in a new process.
 * Each plugin has one extension, of which a set makes an instance. It prints the medians as a table. */

#include <ferry.h>
#include <glib/gstdio.h>
#include <libpeas/peas.h>
#include <stdio.h>

#ifdef WITH_GTK
#include <gtk/gtk.h>
#endif

#define N_LISTED 1000
#define N_LOADED 100
#define N_RUNS 201

/* In the module, where each copy gets its own number, so that its type has its own name. */
#define PLACEHOLDER "BenchThing####"

typedef enum
{
  STEP_LISTING,
  STEP_LOADING,
  STEP_BOTH,
  STEP_PROCESS, /* so that nothing hides in the start or the exit */
  N_STEPS
} Step;

typedef struct
{
  double ms[N_STEPS][N_RUNS];
} Samples;

static char *
name_plugin (guint number)
{
  return g_strdup_printf ("plugin-%04u", number);
}

static void
run_ferry (const char *directory,
           gint64 *times)
{
  FerryPluginHost *host = ferry_plugin_host_new (NULL);
  FerryExtensionSet *set = ferry_extension_set_new (host, G_TYPE_INITABLE, NULL);

  times[0] = g_get_monotonic_time ();
  ferry_plugin_host_add_search_path (host, directory);
  times[1] = g_get_monotonic_time ();

  for (guint i = 0; i < N_LISTED; i += N_LISTED / N_LOADED)
    {
      g_autofree char *id = name_plugin (i);

      ferry_plugin_host_load_plugin (host, ferry_plugin_host_find_plugin (host, id), NULL);
    }
  times[2] = g_get_monotonic_time ();

  g_assert_cmpuint (g_list_model_get_n_items (G_LIST_MODEL (host)), ==, N_LISTED);
  g_assert_cmpuint (g_list_model_get_n_items (G_LIST_MODEL (set)), ==, N_LOADED);
}

static void
count_extension (PeasExtensionSet *set,
                 PeasPluginInfo *info,
                 PeasExtension *extension,
                 gpointer count)
{
  ++*(guint *) count;
}

static void
run_libpeas (const char *directory,
             gint64 *times)
{
  PeasEngine *engine = peas_engine_new ();
  PeasExtensionSet *set = peas_extension_set_new (engine, G_TYPE_INITABLE, NULL);
  guint n_extensions = 0;

  times[0] = g_get_monotonic_time ();
  peas_engine_add_search_path (engine, directory, NULL);
  times[1] = g_get_monotonic_time ();

  for (guint i = 0; i < N_LISTED; i += N_LISTED / N_LOADED)
    {
      g_autofree char *id = name_plugin (i);

      peas_engine_load_plugin (engine, peas_engine_get_plugin_info (engine, id));
    }
  times[2] = g_get_monotonic_time ();

  g_assert_cmpuint (g_list_length ((GList *) peas_engine_get_plugin_list (engine)), ==, N_LISTED);
  peas_extension_set_foreach (set, count_extension, &n_extensions);
  g_assert_cmpuint (n_extensions, ==, N_LOADED);
}

static void
write_file (const char *directory,
            const char *name,
            const char *contents,
            gssize size,
            int mode)
{
  g_autofree char *path = g_build_filename (directory, name, NULL);

  g_assert_true (g_file_set_contents_full (path, contents, size, G_FILE_SET_CONTENTS_NONE, mode, NULL));
}

static char *
install_plugins (const char *module_path)
{
  char *directory = g_dir_make_tmp ("ferry-bench-XXXXXX", NULL);
  g_autofree char *module = NULL;
  char *number;
  gsize size;

  g_assert_true (g_file_get_contents (module_path, &module, &size, NULL));
  number = strchr (memmem (module, size, PLACEHOLDER, sizeof PLACEHOLDER), '#');

  for (guint i = 0; i < N_LISTED; i++)
    {
      g_autofree char *id = name_plugin (i);
      g_autofree char *module_name = g_strconcat ("lib", id, ".so", NULL);
      g_autofree char *manifest_name = g_strconcat (id, ".plugin", NULL);
      g_autofree char *manifest = g_strdup_printf ("[Plugin]\nModule=%s\nName=Plugin %u\nName[fr]=Greffon %u\nDescription=One of many\n"
                                                   "Authors=A;B\nCopyright=A\nWebsite=https://example.org/\nVersion=1.0\n",
                                                   id, i, i);

      write_file (directory, manifest_name, manifest, -1, 0644);
      g_snprintf (number, sizeof "####", "%04u", i);
      if (i % (N_LISTED / N_LOADED) == 0)
        write_file (directory, module_name, module, (gssize) size, 0755);
    }

  return directory;
}

static void
remove_plugins (char *directory)
{
  g_autoptr (GDir) dir = g_dir_open (directory, 0, NULL);
  const char *name;

  while ((name = g_dir_read_name (dir)) != NULL)
    {
      g_autofree char *path = g_build_filename (directory, name, NULL);

      g_unlink (path);
    }

  g_rmdir (directory);
  g_free (directory);
}

static void
take_sample (const char *library,
             const char *directory,
             Samples *samples,
             guint run)
{
  const char *argv[] = { "/proc/self/exe", library, directory, NULL };
  g_autofree char *output = NULL;
  gint64 start = g_get_monotonic_time ();
  char *rest;
  int status;

  g_assert_true (g_spawn_sync (NULL, (char **) argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, NULL, &status, NULL));
  g_assert_true (g_spawn_check_wait_status (status, NULL));
  samples->ms[STEP_PROCESS][run] = (double) (g_get_monotonic_time () - start) / 1000;
  samples->ms[STEP_LISTING][run] = g_ascii_strtod (output, &rest) / 1000;
  samples->ms[STEP_LOADING][run] = g_ascii_strtod (rest, NULL) / 1000;
  samples->ms[STEP_BOTH][run] = samples->ms[STEP_LISTING][run] + samples->ms[STEP_LOADING][run];
}

static int
compare_numbers (gconstpointer a,
                 gconstpointer b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

/* A ratio is of two runs that followed each other, since a machine's speed drifts. */
static void
print_row (const char *step,
           double *ours,
           double *theirs)
{
  double ratios[N_RUNS];

  for (guint run = 0; run < N_RUNS; run++)
    ratios[run] = ours[run] / theirs[run];

  qsort (ours, N_RUNS, sizeof *ours, compare_numbers);
  qsort (theirs, N_RUNS, sizeof *theirs, compare_numbers);
  qsort (ratios, N_RUNS, sizeof *ratios, compare_numbers);
  g_print ("| %s | %.1f ms | %.1f ms | %.2f | %.2f to %.2f |\n", step, ours[N_RUNS / 2], theirs[N_RUNS / 2],
           ratios[N_RUNS / 2], ratios[N_RUNS / 4], ratios[N_RUNS * 3 / 4]);
}

static void
compare (void)
{
  static const char *const names[N_STEPS] = { "Listing 1,000", "Loading 100", "Both", "The whole process, with its start and exit" };
  char *our_directory = install_plugins (FERRY_MODULE);
  char *their_directory = install_plugins (PEAS_MODULE);
  Samples ours;
  Samples theirs;

  for (guint run = 0; run < N_RUNS; run++)
    {
      take_sample ("ferry", our_directory, &ours, run);
      take_sample ("libpeas", their_directory, &theirs, run);
    }

  for (Step step = 0; step < N_STEPS; step++)
    print_row (names[step], ours.ms[step], theirs.ms[step]);

  remove_plugins (our_directory);
  remove_plugins (their_directory);
}

int
main (int argc,
      char **argv)
{
  gint64 times[3];

#ifdef WITH_GTK
  g_assert_cmpuint (gtk_get_major_version (), ==, GTK_MAJOR_VERSION);
#endif

  if (argc == 3)
    {
      (g_str_equal (argv[1], "ferry") ? run_ferry : run_libpeas) (argv[2], times);
      g_print ("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\n", times[1] - times[0], times[2] - times[1]);
      return 0;
    }

  g_print ("| Step | Ferry | libpeas | Ratio | Middle half |\n|---|---|---|---|---|\n");
  compare ();

  return 0;
}
