/* Finds the files of a Delta table: those that the last action on them added. */
#include "formats/lake/delta.h"

#include "base/text/utf8.h"
#include "formats/lake/delta_log.h"
#include "io/folder.h"

#include <limits.h>
#include <stdlib.h>

struct named_value {
    const char *name, *text; /* the text is NULL for a gap */
};

/* An action that adds or removes a file. */
struct change {
    const char *path; /* from the table's folder */
    size_t sequence;
    bool adds, has_deletions;
    int64_t size;
    struct named_value *values;
    size_t value_count;
};

struct history {
    const char *folder;
    struct pool pool;
    struct change *changes;
    size_t count, capacity;
    json_t *protocol, *metadata; /* the latest */
};

/* ---- Gathering ---- */

/* In a log, an empty value is a gap whatever the type. */
static farout_status keep_values(struct pool *pool, struct change *change, json_t *values,
                                 farout_error *error)
{
    if (json_object_size(values) == 0)
        return FAROUT_OK;
    FAROUT_TRY(POOL_TAKE(pool, change->values, json_object_size(values), error));
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at)) {
        struct named_value *value = &change->values[change->value_count++];
        const char *name = json_object_iter_key(at), *text = string_at(values, name);
        value->name = farout_pool_copy(pool, text_of(name), error);
        value->text = *text ? farout_pool_copy(pool, text_of(text), error) : NULL;
        if (!value->name || (*text && !value->text))
            return FAROUT_ERROR_MEMORY;
    }
    return FAROUT_OK;
}

static farout_status note_change(struct history *history, json_t *action, bool adds,
                                 const char *file, farout_error *error)
{
    const char *path = string_at(action, "path");
    if (!*path)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is damaged: an action has no path", file);
    struct change *changes = farout_grow(history->pool.budget, history->changes, &history->capacity,
                                         history->count + 1, sizeof *changes, error);
    if (!changes)
        return FAROUT_ERROR_MEMORY;
    history->changes = changes;
    double size = json_number_value(json_object_get(action, "size"));
    struct change *change = &changes[history->count];
    *change =
        (struct change){.path = farout_unescape_path(&history->pool, text_of(path), error),
                        .sequence = history->count++,
                        .adds = adds,
                        .has_deletions = json_is_object(json_object_get(action, "deletionVector")),
                        .size = size > 0 && size < 0x1p44 ? (int64_t)size : 0};
    if (!change->path)
        return FAROUT_ERROR_MEMORY;
    json_t *values = adds ? json_object_get(action, "partitionValues") : NULL;
    return keep_values(&history->pool, change, values, error);
}

static void keep_latest(json_t **latest, json_t *action)
{
    if (!json_is_object(action))
        return;
    json_decref(*latest);
    *latest = json_incref(action);
}

static farout_status note_action(void *context, json_t *action, const char *file,
                                 farout_error *error)
{
    struct history *history = context;
    keep_latest(&history->protocol, json_object_get(action, "protocol"));
    keep_latest(&history->metadata, json_object_get(action, "metaData"));
    json_t *add = json_object_get(action, "add"), *removal = json_object_get(action, "remove");
    if (json_is_object(add))
        return note_change(history, add, true, file, error);
    return json_is_object(removal) ? note_change(history, removal, false, file, error) : FAROUT_OK;
}

/* ---- The files that remain ---- */

static int by_path(const void *a, const void *b)
{
    const struct change *x = a, *y = b;
    int order = farout_paths_compare(x->path, y->path, ORDER_NUMERIC);
    return order ? order : (x->sequence > y->sequence) - (x->sequence < y->sequence);
}

/* A timestamp is spelled as one in a file would be. Those of a log are in UTC. */
static char *spell(struct pool *pool, const struct declared_column *column, const char *text,
                   farout_error *error)
{
    enum { DATE_LENGTH = 10, SECONDS_END = 19, FRACTION_DIGITS = 6 };
    if (!column->format || strncmp(column->format, "ts", 2) != 0 || strlen(text) < SECONDS_END)
        return farout_pool_copy(pool, text_of(text), error);
    const char *fraction = text + SECONDS_END + (text[SECONDS_END] == '.');
    int digits = (int)min_size(strspn(fraction, "0123456789"), FRACTION_DIGITS);
    const char *zone = fraction + strspn(fraction, "0123456789");
    if (!*zone && strcmp(column->format, "tsu:UTC") == 0)
        zone = "Z";
    bool is_whole = strspn(fraction, "0") >= (size_t)digits;
    return farout_pool_print(pool, error, "%.*sT%.8s%s%.*s%.*s%s", DATE_LENGTH, text,
                             text + DATE_LENGTH + 1, is_whole ? "" : ".", is_whole ? 0 : digits,
                             fraction, is_whole ? 0 : FRACTION_DIGITS - digits, "000000", zone);
}

static farout_status add_values(struct lake *lake, const struct change *change, farout_error *error)
{
    struct lake_file *file = &lake->files[lake->paths.count - 1];
    for (size_t i = 0; i < change->value_count; i++) {
        const struct declared_column *column = farout_lake_declared(lake, change->values[i].name);
        if (!column || !change->values[i].text)
            continue;
        const char *text = spell(&lake->pool, column, change->values[i].text, error);
        if (!text)
            return FAROUT_ERROR_MEMORY;
        file->values[file->value_count++] =
            (struct partition_value){(size_t)(column - lake->declared), text};
    }
    return FAROUT_OK;
}

static bool leaves_folder(const char *path)
{
    return *path == '/' || strstr(path, ":/") || strncmp(path, "../", 3) == 0 ||
           strstr(path, "/../");
}

static farout_status add_file(struct lake *lake, const char *folder, const struct change *change,
                              farout_error *error)
{
    if (change->has_deletions)
        return farout_delta_refuse(folder, "deletionVectors", error);
    if (leaves_folder(change->path))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is a Delta table that names files outside its folder, as a shallow "
                           "clone does, and farout does not read those; export the table to "
                           "Parquet first",
                           folder);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder, slash_after(folder), change->path);
    FAROUT_TRY(farout_lake_add_file(lake, path, change->size, change->value_count, error));
    return add_values(lake, change, error);
}

static farout_status add_table(struct lake *lake, struct history *history, farout_error *error)
{
    const struct change *changes = history->changes;
    FAROUT_TRY(
        farout_delta_declare(lake, history->folder, history->protocol, history->metadata, error));
    if (changes)
        qsort(history->changes, history->count, sizeof *changes, by_path);
    for (size_t i = 0; changes && i < history->count; i++) {
        bool is_last = i + 1 == history->count || strcmp(changes[i].path, changes[i + 1].path) != 0;
        if (is_last && changes[i].adds)
            FAROUT_TRY(add_file(lake, history->folder, &changes[i], error));
    }
    return FAROUT_OK;
}

farout_status farout_delta_add(struct lake *lake, const char *folder, const struct texts *log,
                               struct job *job, farout_error *error)
{
    struct history history = {.folder = folder, .pool.budget = job->budget};
    farout_status status = farout_delta_replay(folder, log, job, note_action, &history, error);
    if (status == FAROUT_OK)
        status = add_table(lake, &history, error);
    json_decref(history.protocol);
    json_decref(history.metadata);
    farout_release(history.changes);
    farout_pool_clear(&history.pool);
    return status;
}
