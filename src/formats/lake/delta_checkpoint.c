/* A checkpoint is a Parquet file with an action in each row. Each becomes the JSON that a commit
 * would hold. */
#include "formats/lake/delta_log.h"

#include "formats/arrow/arrow_field.h"
#include "formats/arrow/arrow_host.h"

/* A checkpoint also has each file's statistics, which are most of its bytes. */
static bool is_needed(const char *field)
{
    return strncmp(field, "stats", strlen("stats")) != 0 && strcmp(field, "remove") != 0;
}

static bool has_format(const struct ArrowSchema *type, const char *formats)
{
    return !type->dictionary && farout_list_has(formats, text_of(type->format));
}

/* Where the slot's bytes or elements start and end. */
static int64_t offset_at(const struct ArrowSchema *type, const struct ArrowArray *array,
                         int64_t slot)
{
    return farout_arrow_integer(array->buffers[1],
                                has_format(type, "U,Z,+L") ? VALUE_INT64 : VALUE_INT32, slot);
}

static json_t *to_json(const struct ArrowSchema *type, const struct ArrowArray *array, int64_t row);

/* Gives NULL in place of the container if it could not take one more value. */
static json_t *unless_failed(json_t *container, int failed)
{
    if (failed)
        json_decref(container);
    return failed ? NULL : container;
}

/* NOLINTBEGIN(misc-no-recursion): bounded by the library's limit on nesting */
static json_t *struct_to_json(const struct ArrowSchema *type, const struct ArrowArray *array,
                              int64_t slot)
{
    json_t *object = json_object();
    for (int64_t i = 0; object && i < type->n_children; i++) {
        const struct ArrowSchema *field = type->children[i];
        if (is_needed(field->name))
            object = unless_failed(
                object, json_object_set_new_nocheck(object, field->name,
                                                    to_json(field, array->children[i], slot)));
    }
    return object;
}

static json_t *map_to_json(const struct ArrowSchema *pair, const struct ArrowArray *pairs,
                           int64_t first, int64_t end)
{
    json_t *object = json_object();
    for (int64_t slot = first + pairs->offset; object && slot < end + pairs->offset; slot++) {
        json_t *key = to_json(pair->children[0], pairs->children[0], slot);
        json_t *value = to_json(pair->children[1], pairs->children[1], slot);
        object = unless_failed(object,
                               json_object_set_new_nocheck(object, json_string_value(key), value));
        json_decref(key);
    }
    return object;
}

/* NULL if there is no memory. A type that the needed fields do not have gives null. */
static json_t *to_json(const struct ArrowSchema *type, const struct ArrowArray *array, int64_t row)
{
    int64_t slot = array->offset + row;
    if (!has_format(type, "+s,i,l,u,U,z,Z,+m,+l,+L") || arrow_is_null(array, slot))
        return json_null();
    if (has_format(type, "+s"))
        return struct_to_json(type, array, slot);
    if (has_format(type, "i,l"))
        return json_integer(farout_arrow_integer(
            array->buffers[1], has_format(type, "l") ? VALUE_INT64 : VALUE_INT32, slot));
    int64_t first = offset_at(type, array, slot), end = offset_at(type, array, slot + 1);
    if (has_format(type, "u,U,z,Z"))
        return json_stringn_nocheck(end > first ? (const char *)array->buffers[2] + first : "",
                                    (size_t)(end - first));
    if (has_format(type, "+m"))
        return map_to_json(type->children[0], array->children[0], first, end);
    json_t *list = json_array();
    for (int64_t i = first; list && i < end; i++)
        list = unless_failed(
            list, json_array_append_new(list, to_json(type->children[0], array->children[0], i)));
    return list;
}
/* NOLINTEND(misc-no-recursion) */

static farout_status read_batches(struct arrow_origin *origin, const struct ArrowSchema *schema,
                                  struct job *job, action_fn *visit, void *context,
                                  farout_error *error)
{
    for (struct ArrowArrayStream *stream = &origin->stream;;) {
        struct ArrowArray batch = {0};
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(farout_arrow_check(origin, stream->get_next(stream, &batch), error));
        if (!batch.release)
            return FAROUT_OK;
        farout_status status = FAROUT_OK;
        for (int64_t row = 0; row < batch.length && status == FAROUT_OK; row++) {
            json_t *action = to_json(schema, &batch, row);
            status =
                action ? visit(context, action, origin->name, error) : FAROUT_FAIL_MEMORY(error);
            json_decref(action);
        }
        batch.release(&batch);
        FAROUT_TRY(status);
    }
}

farout_status farout_delta_read_checkpoint(struct stream *stream, struct job *job, action_fn *visit,
                                           void *context, farout_error *error)
{
    struct arrow_origin *origin;
    FAROUT_TRY(farout_arrow_file_open(stream, job, true, &origin, error));
    struct ArrowSchema schema;
    farout_status status =
        farout_arrow_check(origin, origin->stream.get_schema(&origin->stream, &schema), error);
    if (status == FAROUT_OK) {
        status = read_batches(origin, &schema, job, visit, context, error);
        schema.release(&schema);
    }
    farout_arrow_close(origin);
    return status;
}
