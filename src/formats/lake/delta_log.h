/* The actions of a Delta log as JSON objects, such as {"add": {"path": ...}}. */
#ifndef FAROUT_FORMATS_LAKE_DELTA_LOG_H
#define FAROUT_FORMATS_LAKE_DELTA_LOG_H

#include "formats/lake/lake.h"

#include <jansson.h>

/* `file` is the one that holds the action. */
typedef farout_status action_fn(void *context, json_t *action, const char *file,
                                farout_error *error);

/* ---- delta_log.c ---- */

/* Visits the actions of the newest checkpoint and of the commits after it, in order. */
farout_status farout_delta_replay(const char *folder, const struct texts *log, struct job *job,
                                  action_fn *visit, void *context, farout_error *error);

/* ---- delta_checkpoint.c ---- */

farout_status farout_delta_read_checkpoint(struct stream *stream, struct job *job, action_fn *visit,
                                           void *context, farout_error *error);

/* ---- delta_schema.c ---- */

/* Says that the table uses a feature, as Delta names it, that is not implemented. */
farout_status farout_delta_refuse(const char *folder, const char *feature, farout_error *error);

/* Takes the latest actions of these two kinds, and declares the columns of a table that can be
 * read. */
farout_status farout_delta_declare(struct lake *lake, const char *folder, const json_t *protocol,
                                   const json_t *metadata, farout_error *error);

/* The empty string unless the object has a string under that key. */
static inline const char *string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

#endif
