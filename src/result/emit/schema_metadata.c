/* Metadata is a count of pairs, and then the length and bytes of each key and value. */
#include "result/emit/schema_metadata.h"

#include "formats/arrow/arrow_field.h"

#define COLUMNS "\"columns\": ["
#define LEVELS "\"column_indexes\": ["
#define LEVEL_TYPE "\"pandas_type\": "
#define ENTRY                                                                                      \
    "{\"name\": \"%s\", \"field_name\": \"%s\", \"pandas_type\": \"%s\", \"numpy_type\": \"%s\", " \
    "\"metadata\": null}, "

/* Readers that find one of these believe it, and not the file's own schema. */
static bool lists_columns(struct text key)
{
    static const char *const keys[] = {"org.apache.spark.sql.parquet.row.metadata",
                                       "parquet.avro.schema", "avro.schema", "iceberg.schema",
                                       "huggingface"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_is(key, keys[i]))
            return true;
    return false;
}

/* ---- pandas ---- */

/* The "]" that closes the list whose items start at `at`, or NULL. */
static char *find_list_end(char *at)
{
    bool quoted = false;
    for (int depth = 0; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (!quoted && (depth += (*at == '[') - (*at == ']')) < 0)
            return at;
    }
    return NULL;
}

/* pandas turns the names of the columns back into numbers, dates or tuples if they were such, which
 * fails on the added ones. So unless they were plain text, it is told nothing about them. */
static void forget_levels(char *json)
{
    char *levels = strstr(json, LEVELS),
         *end = levels ? find_list_end(levels + strlen(LEVELS)) : NULL;
    if (!end)
        return;
    levels += strlen(LEVELS);
    const char *type = strstr(levels, LEVEL_TYPE),
               *plain = strstr(levels, LEVEL_TYPE "\"unicode\"");
    const char *second = type ? strstr(type + 1, LEVEL_TYPE) : NULL;
    if (type != plain || (second && second < end))
        memmove(levels, end, strlen(end) + 1);
}

/* Puts the column first in the description's list. */
static char *describe_added(struct pool *pool, char *json, const struct emitted_column *added,
                            farout_error *error)
{
    const char *columns = strstr(json, COLUMNS "{");
    if (!columns)
        return json;
    columns += strlen(COLUMNS);
    bool is_flag = added->type == VALUE_BOOL;
    const char *type = is_flag ? "bool" : added->type == VALUE_INT64 ? "int64" : "float64";
    return farout_pool_print(pool, error, "%.*s" ENTRY "%s", (int)(columns - json), json,
                             added->name, added->name, type, is_flag ? "object" : type, columns);
}

static farout_status update_pandas(struct emitter *emitter, struct text *value, farout_error *error)
{
    char *json = farout_pool_copy(&emitter->pool, *value, error);
    if (!json)
        return FAROUT_ERROR_MEMORY;
    forget_levels(json);
    for (size_t c = emitter->added_width; json && c-- > 0;)
        json = describe_added(&emitter->pool, json, &emitter->added[c], error);
    if (!json)
        return FAROUT_ERROR_MEMORY;
    *value = text_of(json);
    return FAROUT_OK;
}

/* ---- The pairs ---- */

static char *put_text(char *to, struct text text)
{
    int32_t length = (int32_t)text.length;
    return mempcpy(mempcpy(to, &length, sizeof length), text.bytes, text.length);
}

farout_status farout_schema_metadata_update(struct emitter *emitter, struct ArrowSchema *schema,
                                            farout_error *error)
{
    if (!schema->metadata)
        return FAROUT_OK;
    int32_t count, kept = 0;
    memcpy(&count, schema->metadata, sizeof count);
    const char *cursor = schema->metadata + sizeof count;
    size_t bytes = sizeof count;
    struct text(*pairs)[2];
    FAROUT_TRY(POOL_TAKE(&emitter->pool, pairs, (size_t)count, error));
    for (int32_t i = 0; i < count; i++) {
        struct text *pair = pairs[kept];
        pair[0] = next_metadata_text(&cursor);
        pair[1] = next_metadata_text(&cursor);
        if (text_is(pair[0], "pandas"))
            FAROUT_TRY(update_pandas(emitter, &pair[1], error));
        kept += !lists_columns(pair[0]);
        bytes += 2 * sizeof count + pair[0].length + pair[1].length;
    }

    char *metadata;
    FAROUT_TRY(POOL_TAKE(&emitter->pool, metadata, bytes, error));
    schema->metadata = metadata;
    metadata = mempcpy(metadata, &kept, sizeof kept);
    for (int32_t i = 0; i < kept; i++)
        metadata = put_text(put_text(metadata, pairs[i][0]), pairs[i][1]);
    return FAROUT_OK;
}
