/* Copies the columns of a result to its caller. */
#include "base/numbers.h"
#include "result/result.h"

#include <inttypes.h>

enum { ENTRIES_PER_TASK = 256 * MOST_ENTRIES };

size_t farout_result_field(const farout_result *result, const char *name)
{
    size_t field = 0;
    while (field < result->width && strcmp(result->fields[field].name, name) != 0)
        field++;
    return field;
}

const char *farout_result_column(const farout_result *result, size_t index)
{
    return index < result->width ? result->fields[index].name : NULL;
}

static farout_status check_range(const farout_result *result, int64_t first, int64_t count,
                                 farout_error *error)
{
    int64_t total = farout_result_count(result);
    if (first < 0 || count < 0 || first > total || count > total - first)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "cannot read %" PRId64 " entries from entry %" PRId64
                           " of a result that has %" PRId64,
                           count, first, total);
    return FAROUT_OK;
}

static farout_status find_column(const farout_result *result, const char *name,
                                 enum field_type type, size_t *field, farout_error *error)
{
    static const char *const holds[] = {
        [FIELD_INTEGER] = "integers", [FIELD_REAL] = "reals", [FIELD_TEXT] = "text"};
    *field = name ? farout_result_field(result, name) : result->width;
    if (*field == result->width)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "the result of %s has no column '%s'",
                           result->kind.function, name ? name : "");
    if (result->fields[*field].type != type)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "the column '%s' holds %s, not %s", name,
                           holds[result->fields[*field].type], holds[type]);
    return FAROUT_OK;
}

static farout_status read_datum(const farout_result *result, size_t field, int64_t entry,
                                union datum *datum, farout_error *error)
{
    size_t first_extra = result->width - extra_columns_width(result->extra);
    if (field >= first_extra)
        return farout_extra_columns_read(result->extra, entry, field - first_extra, 1, datum,
                                         error);
    union datum own[MOST_FIELDS];
    const union datum *data = own;
    if (field < result->kind.width) {
        FAROUT_TRY(result->kind.read(result->content, entry, 1, own, error));
    } else {
        field -= result->kind.width;
        struct ids *const *ids = result->ids;
        for (; field >= ids_columns(*ids); ids++)
            field -= ids_columns(*ids);
        FAROUT_TRY(farout_ids_read(*ids, entry, error));
        data = (*ids)->data;
    }
    *datum = data[field];
    return FAROUT_OK;
}

struct copying {
    const farout_result *result;
    size_t field, first, count;
    char *values; /* integers and reals are of one size */
};

static farout_status copy_extra(const struct copying *copying, size_t done, size_t end,
                                farout_error *error)
{
    for (; done < end; done++) {
        union datum datum;
        FAROUT_TRY(read_datum(copying->result, copying->field, (int64_t)(copying->first + done),
                              &datum, error));
        memcpy(copying->values + done * sizeof(int64_t), &datum, sizeof(int64_t));
    }
    return FAROUT_OK;
}

static farout_status copy_part(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker;
    const struct copying *copying = context;
    const struct result_kind *kind = &copying->result->kind;
    size_t end = min_size((task + 1) * ENTRIES_PER_TASK, copying->count);
    if (copying->field >= kind->width)
        return copy_extra(copying, task * ENTRIES_PER_TASK, end, error);
    for (size_t done = task * ENTRIES_PER_TASK; done < end; done += MOST_ENTRIES) {
        union datum data[MOST_ENTRIES * MOST_FIELDS];
        size_t count = min_size(end - done, MOST_ENTRIES);
        FAROUT_TRY(kind->read(copying->result->content, (int64_t)(copying->first + done), count,
                              data, error));
        for (size_t i = 0; i < count; i++)
            memcpy(copying->values + (done + i) * sizeof(int64_t),
                   &data[i * kind->width + copying->field], sizeof(int64_t));
    }
    return FAROUT_OK;
}

static farout_status copy_numbers(const farout_result *result, const char *column,
                                  enum field_type type, int64_t first, int64_t count, void *values,
                                  farout_error *error)
{
    struct copying copying = {result, 0, (size_t)first, (size_t)count, values};
    FAROUT_TRY(find_column(result, column, type, &copying.field, error));
    FAROUT_TRY(check_range(result, first, count, error));
    if (!values && count > 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "the column '%s' cannot be copied to NULL",
                           column);
    if (count <= ENTRIES_PER_TASK)
        return copy_part(&copying, 0, 0, error);

    struct monitor *monitor;
    struct workers *workers = NULL;
    FAROUT_TRY(farout_monitor_new(&(struct callbacks){0}, &monitor, error));
    farout_status status = farout_workers_new(result->job.threads, monitor, &workers, error);
    if (status == FAROUT_OK)
        status = farout_workers_run(workers, divide_up(copying.count, ENTRIES_PER_TASK), copy_part,
                                    &copying, error);
    farout_workers_free(workers);
    farout_monitor_free(monitor);
    return status;
}

farout_status farout_result_integers(const farout_result *result, const char *column, int64_t first,
                                     int64_t count, int64_t *values, farout_error *error)
{
    return copy_numbers(result, column, FIELD_INTEGER, first, count, values, error);
}

farout_status farout_result_reals(const farout_result *result, const char *column, int64_t first,
                                  int64_t count, double *values, farout_error *error)
{
    return copy_numbers(result, column, FIELD_REAL, first, count, values, error);
}

farout_status farout_result_read(const farout_result *result, int64_t first, int64_t count,
                                 int64_t *rows, double *scores, farout_error *error)
{
    size_t width = result->kind.width;
    const char *reals =
        farout_result_field(result, "score") < width ? "score" : result->fields[width - 1].name;
    FAROUT_TRY(check_range(result, first, count, error));
    if (rows)
        FAROUT_TRY(farout_result_integers(result, "row", first, count, rows, error));
    return scores ? farout_result_reals(result, reals, first, count, scores, error) : FAROUT_OK;
}

farout_status farout_result_put_ids(const farout_result *result, int64_t first, size_t count,
                                    struct json *json, const char *key, struct monitor *monitor,
                                    farout_error *error)
{
    struct ids *ids = result->ids[0];
    farout_json_array(json, key);
    for (size_t i = 0; i < count; i++) {
        FAROUT_TRY(farout_ids_read(ids, first + (int64_t)i, error));
        farout_json_object(json, NULL);
        for (size_t id = 0; id < ids->columns; id++)
            farout_json_text(json, result->fields[result->kind.width + id].name,
                             datum_text(ids->data[id]));
        farout_json_end(json);
        if ((i + 1) % MOST_ENTRIES == 0)
            FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    farout_json_end(json);
    return FAROUT_OK;
}

farout_status farout_result_text(const farout_result *result, const char *column, int64_t entry,
                                 const char **text, size_t *length, farout_error *error)
{
    if (!text || !length)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_result_text was given NULL");
    size_t field;
    union datum datum;
    FAROUT_TRY(find_column(result, column, FIELD_TEXT, &field, error));
    FAROUT_TRY(check_range(result, entry, 1, error));
    FAROUT_TRY(read_datum(result, field, entry, &datum, error));
    *text = datum.text;
    *length = datum.length;
    return FAROUT_OK;
}
