/* Lists an input's files. A folder that a log governs is read by that log, or else refused: its
 * loose files would include rows that have been deleted or replaced. */
#include "formats/lake/delta.h"
#include "formats/lake/hive.h"
#include "formats/lake/merge.h"
#include "io/folder.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

/* The first is the only kind that is read. */
static const struct table_kind {
    const char *name, *log, *pattern; /* a file in the folder `log` that fits marks a table */
} kinds[] = {{"a Delta", DELTA_LOG, "*"},
             {"a Hudi", HUDI_LOG, "*"},
             {"an Iceberg", "metadata", "*.metadata.json*"}};

/* ---- Tables with a log ---- */

static farout_status refuse_table(const struct table_kind *kind, struct text table,
                                  const char *input, farout_error *error)
{
    if (kind == kinds)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s cannot be read as loose files, since %.*s is a Delta table and some "
                           "may have been deleted from it; give that folder, and choose rows with "
                           "--where",
                           input, (int)table.length, table.bytes);
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%.*s is %s table, which farout does not read; export the table to Parquet "
                       "first",
                       (int)table.length, table.bytes, kind->name);
}

/* The kind of table whose log has this file, or NULL. */
static const struct table_kind *kind_marked_by(const char *path, struct text *table)
{
    for (const char *name = path, *end; (end = strchr(name, '/')); name = end + 1) {
        for (const struct table_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
            if (text_is((struct text){name, (size_t)(end - name)}, kind->log) &&
                fnmatch(kind->pattern, end + 1, 0) == 0) {
                *table =
                    name > path ? (struct text){path, (size_t)(name - path - 1)} : text_of(".");
                return kind;
            }
        }
    }
    return NULL;
}

static farout_status add_mark(void *context, const char *path, int64_t size, farout_error *error)
{
    (void)size;
    struct text table;
    return kind_marked_by(path, &table) ? farout_texts_add(context, path, error) : FAROUT_OK;
}

/* Lists the files that mark `folder` as a table of that kind, of which there may be none. */
static farout_status list_log(const char *folder, const struct table_kind *kind, struct texts *log,
                              farout_error *error)
{
    char path[PATH_MAX];
    int64_t size;
    snprintf(path, sizeof path, "%s%s%s", folder, slash_after(folder), kind->log);
    if (!is_remote(path) && !farout_is_folder(path, &size))
        return FAROUT_OK;
    return farout_folder_list(path, ORDER_OF_BYTES, add_mark, log, error);
}

/* Steps out of a partition, or out of the folder in which Iceberg keeps its rows. */
static bool step_up(char *folder)
{
    char *slash = strrchr(folder, '/');
    if (!slash || slash == folder || slash[-1] == '/' ||
        (!strchr(slash, '=') && strcmp(slash, "/data") != 0))
        return false;
    *slash = '\0';
    return true;
}

/* The kind of the table that the folder lies in or is, whose path is left in `table`; or NULL. What
 * the user may not list is taken for no table. */
static const struct table_kind *find_table(const char *folder, bool above, char table[PATH_MAX])
{
    if (is_remote(folder) || !realpath(folder, table))
        snprintf(table, PATH_MAX, "%s", folder);
    for (size_t end = strlen(table); end > 1 && table[end - 1] == '/'; end--)
        table[end - 1] = '\0';
    for (bool more = !above || step_up(table); more; more = step_up(table)) {
        for (const struct table_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
            struct texts log = {0};
            list_log(table, kind, &log, NULL);
            bool found = log.count > 0;
            farout_texts_free(&log);
            if (found)
                return kind;
        }
    }
    return NULL;
}

static farout_status add_delta(struct lake *lake, const char *folder, const struct texts *log,
                               struct job *job, farout_error *error)
{
#ifdef FAROUT_HAVE_JANSSON
    size_t before = lake->paths.count;
    FAROUT_TRY(farout_delta_add(lake, folder, log, job, error));
    if (lake->paths.count == before)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "the Delta table %s has no rows", folder);
    return FAROUT_OK;
#else
    (void)lake, (void)log, (void)job;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s is a Delta table, and this build has no reader for it; install "
                       "libjansson-dev and build farout again",
                       folder);
#endif
}

/* ---- Loose files ---- */

struct opening {
    struct lake *lake;
    struct job *job;
    const char *path; /* the input's current one */
    size_t shared;    /* the length of the folders that all of its paths start with */
    bool has_loose_files, has_named_files;
};

static farout_status add_file(struct opening *opening, const char *path, int64_t size,
                              farout_error *error)
{
    opening->has_loose_files = true;
    size_t start = opening->job->legacy_defaults ? strlen(path) : opening->shared;
    return farout_hive_add_file(opening->lake, path, size, min_size(start, strlen(path)), error);
}

static farout_status add_listed(void *context, const char *path, int64_t size, farout_error *error)
{
    struct opening *opening = context;
    struct text table;
    const struct table_kind *kind = kind_marked_by(path, &table);
    FAROUT_TRY(farout_monitor_check(opening->job->monitor, error));
    return kind ? refuse_table(kind, table, opening->path, error)
                : add_file(opening, path, size, error);
}

static farout_status add_loose_folder(struct opening *opening, farout_error *error)
{
    const char *folder = opening->path;
    char table[PATH_MAX];
    size_t before = opening->lake->paths.count;
    FAROUT_TRY(farout_folder_list(folder, file_order_of(opening->job), add_listed, opening, error));
    const struct table_kind *kind = find_table(folder, true, table);
    if (kind)
        return refuse_table(kind, text_of(table), folder, error);
    if (opening->lake->paths.count > before)
        return FAROUT_OK;
    FAROUT_TRY(farout_path_stat(folder, &(struct stat){0}, error)); /* S3 has no empty folders */
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "the folder %s holds no files", folder);
}

static farout_status add_folder(struct opening *opening, farout_error *error)
{
    struct texts log = {0};
    farout_status status = list_log(opening->path, kinds, &log, error);
    /* A fault of S3 is better told of the user's own prefix. */
    if (status != FAROUT_OK && is_remote(opening->path))
        farout_folder_list(opening->path, ORDER_OF_BYTES, add_mark, &log, error);
    if (status == FAROUT_OK)
        status = log.count > 0 ? add_delta(opening->lake, opening->path, &log, opening->job, error)
                               : add_loose_folder(opening, error);
    farout_texts_free(&log);
    return status;
}

/* A pattern such as part-*.parquet also matches the files that were deleted from the table. */
static void notice_named_part(const struct opening *opening)
{
    char folder[PATH_MAX], table[PATH_MAX];
    const char *path = opening->path, *name = basename(path);
    snprintf(folder, sizeof folder, "%.*s", name > path ? (int)(name - path) : 1,
             name > path ? path : ".");
    const struct table_kind *kind = find_table(folder, false, table);
    if (kind)
        farout_monitor_notice(opening->job->monitor,
                              "%s lies in %s table, but is read as it is, even if it was deleted "
                              "from the table%s",
                              path, kind->name, kind == kinds ? "; give the table's folder" : "");
}

static farout_status add_path(struct opening *opening, farout_error *error)
{
    int64_t size;
    if (farout_is_folder(opening->path, &size))
        return add_folder(opening, error);
    if (size >= 0 && !opening->has_named_files && fnmatch("*.parquet", opening->path, 0) == 0) {
        opening->has_named_files = true;
        notice_named_part(opening);
    }
    return add_file(opening, opening->path, size, error);
}

/* Folders above this point give no columns, as they are the same for every file. */
static size_t shared_length(const struct texts *paths)
{
    const char *first = paths->items[0];
    size_t length = strlen(first);
    if (paths->count == 1)
        return length;
    for (size_t i = 1; i < paths->count; i++) {
        size_t same = 0;
        while (same < length && first[same] == paths->items[i][same])
            same++;
        length = same;
    }
    while (length > 0 && first[length - 1] != '/')
        length--;
    return length;
}

farout_status farout_lake_open(struct lake *lake, const farout_input *input, struct job *job,
                               farout_error *error)
{
    *lake = (struct lake){.pool.budget = job->budget,
                          .merged = farout_schema_start(input->paths.items[0], job->budget)};
    struct opening opening = {.lake = lake, .job = job, .shared = shared_length(&input->paths)};
    for (size_t i = 0; i < input->paths.count; i++) {
        opening.path = input->paths.items[i];
        FAROUT_TRY(add_path(&opening, error));
    }
    lake->has_schema = !opening.has_loose_files;
    farout_hive_choose_types(lake);
    return farout_lake_merge(lake, job, error);
}

void farout_lake_close(struct lake *lake)
{
    farout_schema_end(&lake->merged);
    farout_release(lake->declared);
    farout_release(lake->files);
    farout_texts_free(&lake->paths);
    farout_pool_clear(&lake->pool);
}
