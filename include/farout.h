/* farout: exact distance-based outliers of tables far larger than memory.
 *
 * A run takes an input (files, an array, a callback or Arrow) and options, and gives a result:
 *
 *     farout_error error;
 *     farout_options *options = NULL;
 *     farout_input *input = NULL;
 *     farout_result *result = NULL;
 *     if (farout_options_new(&options, &error) ||
 *         farout_options_set(options, "k", "12", &error) ||
 *         farout_input_files(&path, 1, &input, &error) ||
 *         farout_detect(input, options, &result, &error) ||
 *         farout_result_print(result, stdout, "csv", &error))
 *         fprintf(stderr, "%s\n", error.message);
 *     farout_result_free(result);
 *     farout_input_free(input);
 *     farout_options_free(options);
 *
 * The library never prints, exits or aborts. A call that fails returns a status other than
 * FAROUT_OK, describes the cause in `error` (which may be NULL) and sets any handle it was to
 * create to NULL. Every `_free` accepts NULL. Runs share no state, so threads may run them side by
 * side, also with the same options and input. */
#ifndef FAROUT_H
#define FAROUT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FAROUT_VERSION "0.2.0"
#define FAROUT_API __attribute__((visibility("default")))

/* The version of the library in use, which may be later than FAROUT_VERSION. */
FAROUT_API const char *farout_version(void);

/* ---- Errors ---- */

/* Later releases may add statuses. */
typedef enum farout_status {
    FAROUT_OK = 0,
    FAROUT_ERROR_USAGE = 1,  /* an unknown option, a bad value, or options that conflict */
    FAROUT_ERROR_DATA = 2,   /* the input is malformed or does not suit the job */
    FAROUT_ERROR_IO = 3,     /* a read or a write failed */
    FAROUT_ERROR_MEMORY = 4, /* the budget, or the machine, has too little memory */
    FAROUT_ERROR_DEVICE = 5, /* the device asked for is unusable, or it failed */
    FAROUT_CANCELLED = 6,    /* the cancel callback asked to stop */
    FAROUT_ERROR_GUARD = 7   /* a guard, such as "max-outliers", tripped; nothing was written */
} farout_status;

typedef struct farout_error {
    char message[1024]; /* names the file, row and column where there is one */
} farout_error;

/* ---- Options ---- */

typedef struct farout_options farout_options;

FAROUT_API farout_status farout_options_new(farout_options **options, farout_error *error);
FAROUT_API void farout_options_free(farout_options *options);

/* Sets one option. Keys and values are those of the command without the dashes: ("k", "12"),
 * ("scale", "zscore"), ("memory", "4G"). A switch takes "yes" or "no". A list, such as "id",
 * grows each time it is set, and "" clears it. Both strings are copied. Numbers have a decimal
 * point in any locale.
 *
 * "output", "output-format", "json", "stats", "overwrite" and "quiet" belong to the command alone.
 * Three keys are the library's own:
 *
 *     "report"        a switch, not a path: it gives the result the format "html"
 *     "command-line"  the text that this page shows as the command
 *     "top-column"    a switch: farout_detect adds the columns that a terminal shows */
FAROUT_API farout_status farout_options_set(farout_options *options, const char *key,
                                            const char *value, farout_error *error);

/* Callbacks may come from any of a run's threads, but never two at once from one run. */

/* Progress through one phase of a run, at most ten times a second. `done` and `total` count
 * `unit` (such as "rows" or "bytes"); `total` is 0 when unknown. */
typedef void farout_progress_fn(void *context, const char *phase, const char *unit, int64_t done,
                                int64_t total);
/* Comes just before each call of the progress callback, with an estimate of the seconds left for
 * the whole run; negative while there is none. `at_least` is nonzero if work of unknown length,
 * such as a search that has not started, will take more. */
typedef void farout_time_left_fn(void *context, double seconds, int at_least);
/* Something the user should know, such as a column that was left out. */
typedef void farout_notice_fn(void *context, const char *text);
/* Polled many times a second. Once it returns nonzero the run ends with FAROUT_CANCELLED. */
typedef int farout_cancel_fn(void *context);

FAROUT_API void farout_options_on_progress(farout_options *options, farout_progress_fn *callback,
                                           void *context);
FAROUT_API void farout_options_on_time_left(farout_options *options, farout_time_left_fn *callback,
                                            void *context);
FAROUT_API void farout_options_on_notice(farout_options *options, farout_notice_fn *callback,
                                         void *context);
FAROUT_API void farout_options_on_cancel(farout_options *options, farout_cancel_fn *callback,
                                         void *context);

/* A ready-made cancel callback: whether the `int` at `flag` is nonzero. Another thread or a signal
 * handler may set it. */
FAROUT_API int farout_flag_is_set(void *flag);

/* ---- Input ---- */

/* Says where rows come from. Nothing is read until a run starts. */
typedef struct farout_input farout_input;

typedef enum farout_type { FAROUT_FLOAT32 = 1, FAROUT_FLOAT64 = 2 } farout_type;

/* One table made of these files in order. A path may also be a folder, s3://bucket/prefix, or "-"
 * for standard input. The paths are copied. */
FAROUT_API farout_status farout_input_files(const char *const *paths, size_t count,
                                            farout_input **input, farout_error *error);

/* A row-major array. It is not copied, and must stay unchanged while a run uses it. */
FAROUT_API farout_status farout_input_array(const void *values, farout_type type, int64_t rows,
                                            int64_t columns, farout_input **input,
                                            farout_error *error);

/* Writes rows [first, first + count) to `values`, row-major, and returns 0; anything else fails
 * the run. Several threads call it at once, in any order and more than once for a row, and it must
 * give the same values each time. */
typedef int farout_read_fn(void *context, int64_t first, int64_t count, void *values);

FAROUT_API farout_status farout_input_callback(farout_read_fn *read, void *context,
                                               farout_type type, int64_t rows, int64_t columns,
                                               farout_input **input, farout_error *error);

/* As the Arrow C stream interface defines it. */
struct ArrowArrayStream;

/* Fills `stream` with a new stream of the table's record batches, which the run will release, and
 * returns 0; anything else fails the run. A run calls it once, and keeps what it needs in
 * temporary storage. The stream is used from any of the run's threads, one at a time. */
typedef int farout_arrow_fn(void *context, struct ArrowArrayStream *stream);

/* A table with names, types and nulls, which are treated as those of an Arrow file. */
FAROUT_API farout_status farout_input_arrow(farout_arrow_fn *open, void *context,
                                            farout_input **input, farout_error *error);

/* The same for batches that stay in memory in any case, as those of a data frame do. The run holds
 * them all until it ends, and reads them in place on all of its threads, so they must not
 * change meanwhile. */
FAROUT_API farout_status farout_input_frame(farout_arrow_fn *open, void *context,
                                            farout_input **input, farout_error *error);

/* No output replaces a file of the input, nor the file from which its array is still mapped. These
 * two protect more files in the same way: the one at `path`, such as a callback may read, and those
 * that are now mapped at any of `addresses`. Call them before the input is used. */
FAROUT_API farout_status farout_input_protect(farout_input *input, const char *path,
                                              farout_error *error);
FAROUT_API farout_status farout_input_protect_mapped(farout_input *input,
                                                     const void *const *addresses, size_t count,
                                                     farout_error *error);

FAROUT_API void farout_input_free(farout_input *input);

/* Makes `reference` the table in which neighbours are looked for, as the "against" and "train"
 * options do for files, and in place of any given before. NULL means none. The handle may be freed
 * at once, but its array or callback must last while runs use the options. */
FAROUT_API farout_status farout_options_set_reference(farout_options *options,
                                                      const farout_input *reference,
                                                      farout_error *error);

/* Reads the whole input, and describes it as an aligned "table" or as "json": its format, its rows,
 * and each column's type, range, missing share and fate under the options. */
FAROUT_API farout_status farout_inspect(const farout_input *input, const farout_options *options,
                                        FILE *stream, const char *format, farout_error *error);

/* Cleans the input as the options say, and writes a store that later runs take as their input file.
 * The store appears whole or not at all, and never replaces one of the inputs. */
FAROUT_API farout_status farout_prepare(const farout_input *input, const farout_options *options,
                                        const char *path, farout_error *error);

/* ---- Searches ---- */

/* A list of entries, with the columns that the command of the same name writes. A result too large
 * for the memory budget lives in a temporary file. It needs neither its input nor its options; use
 * it from one thread at a time. */
typedef struct farout_result farout_result;

/* The outliers, in order of (score descending, row): "rank", "row" and "score". The options
 * "p-values", "false-alarms" and "fdr" add "p". */
FAROUT_API farout_status farout_detect(const farout_input *input, const farout_options *options,
                                       farout_result **result, farout_error *error);

/* The same search, which then writes those of the input's own rows that the "emit" option names, in
 * the format that the extension of `path` names. The file appears whole or not at all, and never
 * replaces an input. "inliers" needs a cut-off, such as "n", and is FAROUT_ERROR_GUARD if a row was
 * not scored, unless "missing" or "max-dropped" was set. */
FAROUT_API farout_status farout_emit(const farout_input *input, const farout_options *options,
                                     const char *path, farout_result **result, farout_error *error);

/* Every row, in order: "row" and "score", and with the option "p-values" also "p". */
FAROUT_API farout_status farout_score(const farout_input *input, const farout_options *options,
                                      farout_result **result, farout_error *error);

/* The same search, which then writes the input's own rows as farout_emit does. The option "emit" is
 * "all", which adds each row's score, or "unscored". */
FAROUT_API farout_status farout_emit_scores(const farout_input *input,
                                            const farout_options *options, const char *path,
                                            farout_result **result, farout_error *error);

/* k entries for every row, in order of (row, distance, neighbor): "row", "rank", "neighbor" and
 * "distance". With the option "radius" a row has an entry for each neighbour within that, or for
 * the nearest k of them if "k" was set too. */
FAROUT_API farout_status farout_neighbors(const farout_input *input, const farout_options *options,
                                          farout_result **result, farout_error *error);

/* The rows that have an earlier row, or any row of the reference, within the option "radius", which
 * is 0 by default. In order: "row", the nearest such row as "original", and "distance". */
FAROUT_API farout_status farout_duplicates(const farout_input *input, const farout_options *options,
                                           farout_result **result, farout_error *error);

/* The same search, which then writes the input's own rows as farout_emit does. The option "emit" is
 * "unique", "duplicates", "unscored" or "all". With no "radius", "unique" is FAROUT_ERROR_GUARD if
 * it would remove a row that differs from its original in a column that was left out unasked. */
FAROUT_API farout_status farout_emit_duplicates(const farout_input *input,
                                                const farout_options *options, const char *path,
                                                farout_result **result, farout_error *error);

/* Every row, in order: "row", and the text "label" that its neighbours vote for. It needs the
 * "label" option. Without a reference the input's other rows vote, and two more columns follow: the
 * row's own label as the text "given", and "agreement", the share of the votes for that. A row
 * never votes for itself, even if the reference has its file. The accuracy is among the result's
 * statistics. */
FAROUT_API farout_status farout_classify(const farout_input *input, const farout_options *options,
                                         farout_result **result, farout_error *error);

/* ---- Many small searches of one table ---- */

/* A table that has been read, cleaned and grouped once, and stays on its device. If that would take
 * over half of the memory budget it is only kept open, and each search reads it again. */
typedef struct farout_index farout_index;

/* The options give k, the metric, the cleaning, the resources and the callbacks, for this call and
 * for every search. They, and the input's files, array or callback, must stay unchanged until the
 * index is freed. It keeps no threads between calls, so an index on the CPU survives a fork. */
FAROUT_API farout_status farout_index_new(const farout_input *input, const farout_options *options,
                                          farout_index **index, farout_error *error);

/* Finds what farout_neighbors would with the index's table as the reference. `queries` must have
 * `rows` rows, and each gets k entries of both arrays, nearest first; those of a row that was
 * dropped are -1 and NaN. Either array may be NULL. Calls from several threads take turns. */
FAROUT_API farout_status farout_index_search(farout_index *index, const farout_input *queries,
                                             int64_t rows, int64_t *neighbors, double *distances,
                                             farout_error *error);

/* The device that holds the table, such as "cpu (avx2)", or NULL if none does. */
FAROUT_API const char *farout_index_device(const farout_index *index);

FAROUT_API void farout_index_free(farout_index *index);

/* ---- Every pair of rows ---- */

/* Writes the matrix of distances as an NPY file, which appears whole or not at all and never
 * replaces an input. Entry [i, j] is from row i to row j, of the reference if there is one, and is
 * NaN if either was dropped. The result has the run's statistics and no entries. */
FAROUT_API farout_status farout_distances(const farout_input *input, const farout_options *options,
                                          const char *path, farout_result **result,
                                          farout_error *error);

/* The same into a row-major array of double, or of float if "precision" is "float32". `bytes` must
 * be exactly its size. The array is no part of the memory budget; a failure may leave it
 * changed. */
FAROUT_API farout_status farout_distances_array(const farout_input *input,
                                                const farout_options *options, void *values,
                                                size_t bytes, farout_result **result,
                                                farout_error *error);

/* Every row, in order: "row" and "density". */
FAROUT_API farout_status farout_density(const farout_input *input, const farout_options *options,
                                        farout_result **result, farout_error *error);

/* ---- Clusters ---- */

/* The Mapper network, as each node's rows in order: "node" and "row". Its formats "json" and
 * "graphml" have the links too. */
FAROUT_API farout_status farout_mapper(const farout_input *input, const farout_options *options,
                                       farout_result **result, farout_error *error);

/* The subspace clusters, as each one's rows in order: "cluster" and "row". Its format "jsonl" has
 * a line for each, with its "dims" and "rows". It needs the "epsilon" option. */
FAROUT_API farout_status farout_subspaces(const farout_input *input, const farout_options *options,
                                          farout_result **result, farout_error *error);

/* ---- Results ---- */

FAROUT_API int64_t farout_result_count(const farout_result *result);

/* Copies entries [first, first + count): the column "row", and the column of reals, whether it
 * holds scores, distances or densities (never "p"). `rows` or `scores` may be NULL. */
FAROUT_API farout_status farout_result_read(const farout_result *result, int64_t first,
                                            int64_t count, int64_t *rows, double *scores,
                                            farout_error *error);

/* The name of a column, counted from 0, or NULL past the last. The ids follow the search's own
 * columns, and those of "explain" come last. */
FAROUT_API const char *farout_result_column(const farout_result *result, size_t index);

/* These two copy entries [first, first + count) of a column of their type. */
FAROUT_API farout_status farout_result_integers(const farout_result *result, const char *column,
                                                int64_t first, int64_t count, int64_t *values,
                                                farout_error *error);
FAROUT_API farout_status farout_result_reals(const farout_result *result, const char *column,
                                             int64_t first, int64_t count, double *values,
                                             farout_error *error);

/* One entry of a column of text, such as an id. The text is not terminated, and lasts until the
 * result is next used. Ids are quick to read only in ascending order of entries. */
FAROUT_API farout_status farout_result_text(const farout_result *result, const char *column,
                                            int64_t entry, const char **text, size_t *length,
                                            farout_error *error);

/* Writes the result as "csv", "tsv", "json", "jsonl", "npy", "parquet", "arrow" or an aligned
 * "table", or in a format of its own. Text may be compressed, as in "csv.gz" or "csv.zst". If the
 * option "report" was "yes", one of those is the page "html", which shows the option
 * "command-line". */
FAROUT_API farout_status farout_result_print(const farout_result *result, FILE *stream,
                                             const char *format, farout_error *error);

/* Writes the result to a file in the format that its extension names. The file appears whole or
 * not at all, and never replaces one of the run's inputs. */
FAROUT_API farout_status farout_result_save(const farout_result *result, const char *path,
                                            farout_error *error);

/* Fills `stream` with the result's entries as Arrow record batches, in which ids and labels have
 * the types of their columns. It needs no Arrow library. The caller releases the stream. Any thread
 * may read it, whatever is done with the result meanwhile, even farout_result_free. A batch is no
 * part of the memory budget, and lasts until it is released. */
FAROUT_API farout_status farout_result_arrow(farout_result *result, struct ArrowArrayStream *stream,
                                             farout_error *error);

/* What the run did, as a JSON object owned by the result. */
FAROUT_API const char *farout_result_stats(const farout_result *result);

FAROUT_API void farout_result_free(farout_result *result);

/* ---- Devices ---- */

/* Receives a name that the "device" option accepts, whether it can be used, and a description or
 * the reason why not. The strings last only for the call. */
typedef void farout_device_fn(void *context, const char *name, int usable, const char *description);

/* Lists the devices found, and each back end that is built in but finds none. */
FAROUT_API void farout_devices(farout_device_fn *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
