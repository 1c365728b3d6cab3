/* Checks that a Delta table asks nothing of its readers that is not implemented, and declares the
 * columns of its schema. */
#include "formats/lake/delta_log.h"

#include "base/text/utf8.h"

#include <strings.h>

enum { NEWEST_READER = 3 };

/* Whether columns are mapped is in the table's settings, which are checked apart. */
static const char FEATURES[] =
    "timestampNtz,typeWidening,typeWidening-preview,vacuumProtocolCheck,columnMapping";

farout_status farout_delta_refuse(const char *folder, const char *feature, farout_error *error)
{
    const char *gloss = strcmp(feature, "deletionVectors") == 0 ? " (deletion vectors)"
                        : strcmp(feature, "columnMapping") == 0 ? " (column mapping)"
                                                                : "";
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s is a Delta table with the feature %s%s, which farout does not read; "
                       "export the table to Parquet first",
                       folder, farout_excerpt(text_of(feature)).text, gloss);
}

static farout_status check_protocol(const char *folder, const json_t *protocol,
                                    const json_t *metadata, farout_error *error)
{
    double version = json_number_value(json_object_get(protocol, "minReaderVersion"));
    if (version > NEWEST_READER)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is a Delta table for readers of version %g, and farout is one of "
                           "version %d; export the table to Parquet first",
                           folder, version, NEWEST_READER);
    const char *mapping =
        string_at(json_object_get(metadata, "configuration"), "delta.columnMapping.mode");
    if (*mapping && strcasecmp(mapping, "none") != 0)
        return farout_delta_refuse(folder, "columnMapping", error);

    /* Writers add other features along with deletion vectors, so that one is named first. */
    const json_t *features = json_object_get(protocol, "readerFeatures");
    const char *unknown = NULL;
    for (size_t i = 0; i < json_array_size(features); i++) {
        const char *name = json_string_value(json_array_get(features, i));
        if (name && !farout_list_has(FEATURES, text_of(name)) &&
            (!unknown || strcmp(name, "deletionVectors") == 0))
            unknown = name;
    }
    return unknown ? farout_delta_refuse(folder, unknown, error) : FAROUT_OK;
}

/* `name` is Delta's for the type, and is empty for a nested one. */
static farout_status set_type(struct pool *pool, struct declared_column *column, const char *name,
                              farout_error *error)
{
    static const struct {
        const char *name, *format;
        enum value_type type;
    } types[] = {{"boolean", "b", VALUE_BOOL},         {"byte", "c", VALUE_INT64},
                 {"short", "s", VALUE_INT64},          {"integer", "i", VALUE_INT64},
                 {"long", "l", VALUE_INT64},           {"float", "f", VALUE_FLOAT64},
                 {"double", "g", VALUE_FLOAT64},       {"string", "u", VALUE_TEXT},
                 {"binary", "z", VALUE_TEXT},          {"date", "tdD", VALUE_TEXT},
                 {"timestamp", "tsu:UTC", VALUE_TEXT}, {"timestamp_ntz", "tsu:", VALUE_TEXT}};
    column->type = VALUE_OTHER;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            column->type = types[i].type;
            column->format = types[i].format;
        }
    }
    char precision[3], scale[3];
    if (sscanf(name, "decimal(%2[0-9], %2[0-9])", precision, scale) != 2)
        return FAROUT_OK;
    column->type = VALUE_FLOAT64;
    column->format = farout_pool_print(pool, error, "d:%s,%s", precision, scale);
    return column->format ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

static bool lists(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *item = json_string_value(json_array_get(names, i));
        if (item && strcmp(item, name) == 0)
            return true;
    }
    return false;
}

static farout_status declare_field(struct lake *lake, const char *folder, const json_t *field,
                                   const json_t *partitions, farout_error *error)
{
    struct declared_column column = {.name = string_at(field, "name")};
    column.is_partition = lists(partitions, column.name);
    FAROUT_TRY(set_type(&lake->pool, &column, string_at(field, "type"), error));
    size_t index;
    FAROUT_TRY(farout_lake_declare(lake, column, &index, error));
    struct declared_column *known = &lake->declared[index];
    if (known->format && (!column.format || strcmp(known->format, column.format) != 0))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "column %s has another type in %s than in an earlier Delta table",
                           farout_excerpt(text_of(column.name)).text, folder);
    known->type = column.type;
    known->format = column.format;
    return FAROUT_OK;
}

farout_status farout_delta_declare(struct lake *lake, const char *folder, const json_t *protocol,
                                   const json_t *metadata, farout_error *error)
{
    FAROUT_TRY(check_protocol(folder, protocol, metadata, error));
    json_t *schema = json_loads(string_at(metadata, "schemaString"), JSON_DECODE_INT_AS_REAL, NULL);
    const json_t *fields = json_object_get(schema, "fields");
    farout_status status = FAROUT_OK;
    if (!protocol || json_array_size(fields) == 0)
        status = FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                             "the log of the Delta table %s is damaged: it has no %s", folder,
                             protocol ? "schema" : "protocol");
    for (size_t i = 0; i < json_array_size(fields) && status == FAROUT_OK; i++)
        status = declare_field(lake, folder, json_array_get(fields, i),
                               json_object_get(metadata, "partitionColumns"), error);
    json_decref(schema);
    return status;
}
