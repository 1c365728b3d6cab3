/* Picks the delimiter and the list of columns out of the events of libyaml. */
#include "formats/astro/ecsv_header.h"

#include "base/text/utf8.h"

#include <stdlib.h>
#include <yaml.h>

enum { MAX_DEPTH = 256 };

struct parser {
    yaml_parser_t yaml;
    yaml_event_t event; /* the current one */
    size_t depth;       /* of the collections that are open after it */

    const char *file;
    struct pool *pool;
    struct ecsv_header *header;
    farout_error *error;
};

static farout_status malformed(const struct parser *parser, yaml_mark_t mark, const char *cause)
{
    return FAROUT_FAIL(parser->error, FAROUT_ERROR_DATA,
                       "%s, line %zu: the YAML of the ECSV header is malformed: %s", parser->file,
                       mark.line + 1, cause);
}

static bool is_at(const struct parser *parser, yaml_event_type_t type)
{
    return parser->event.type == type;
}

static bool is_at_collection(const struct parser *parser)
{
    return is_at(parser, YAML_MAPPING_START_EVENT) || is_at(parser, YAML_SEQUENCE_START_EVENT);
}

static farout_status advance(struct parser *parser)
{
    yaml_parser_t *yaml = &parser->yaml;
    yaml_event_delete(&parser->event);
    if (!yaml_parser_parse(yaml, &parser->event)) {
        if (yaml->error == YAML_MEMORY_ERROR)
            return FAROUT_FAIL_MEMORY(parser->error);
        return malformed(
            parser, yaml->error == YAML_SCANNER_ERROR ? yaml->context_mark : yaml->problem_mark,
            yaml->problem);
    }
    parser->depth += is_at_collection(parser);
    parser->depth -=
        is_at(parser, YAML_MAPPING_END_EVENT) || is_at(parser, YAML_SEQUENCE_END_EVENT);
    if (parser->depth > MAX_DEPTH)
        return malformed(parser, parser->event.start_mark, "it is nested too deeply");
    return FAROUT_OK;
}

/* Moves from the first event of a node to its last. */
static farout_status skip_node(struct parser *parser)
{
    for (size_t outside = parser->depth - is_at_collection(parser); parser->depth > outside;)
        FAROUT_TRY(advance(parser));
    return FAROUT_OK;
}

static bool is_at_key(const struct parser *parser, const char *key)
{
    return is_at(parser, YAML_SCALAR_EVENT) &&
           strcmp((const char *)parser->event.data.scalar.value, key) == 0;
}

/* ---- Each of these moves from a key to the last event of its value ---- */

typedef farout_status pair_fn(struct parser *parser);

static farout_status skip_pair(struct parser *parser)
{
    FAROUT_TRY(skip_node(parser));
    FAROUT_TRY(advance(parser));
    return skip_node(parser);
}

static farout_status read_string(struct parser *parser, const char **string)
{
    FAROUT_TRY(advance(parser));
    if (!is_at(parser, YAML_SCALAR_EVENT))
        return malformed(parser, parser->event.start_mark, "expected a single value");
    *string = farout_pool_copy(parser->pool, text_of((const char *)parser->event.data.scalar.value),
                               parser->error);
    return *string ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

static farout_status read_column_pair(struct parser *parser)
{
    struct ecsv_column *column = &parser->header->columns[parser->header->count - 1];
    if (is_at_key(parser, "name"))
        return read_string(parser, &column->name);
    if (is_at_key(parser, "datatype"))
        return read_string(parser, &column->datatype);
    if (is_at_key(parser, "subtype"))
        return read_string(parser, &column->subtype);
    return skip_pair(parser);
}

static farout_status read_mapping(struct parser *parser, pair_fn *read_pair)
{
    if (!is_at(parser, YAML_MAPPING_START_EVENT))
        return malformed(parser, parser->event.start_mark, "expected keys with values");
    for (;;) {
        FAROUT_TRY(advance(parser));
        if (is_at(parser, YAML_MAPPING_END_EVENT))
            return FAROUT_OK;
        FAROUT_TRY(read_pair(parser));
    }
}

static farout_status read_columns(struct parser *parser)
{
    struct ecsv_header *header = parser->header;
    FAROUT_TRY(advance(parser));
    if (!is_at(parser, YAML_SEQUENCE_START_EVENT))
        return malformed(parser, parser->event.start_mark, "expected a list of columns");
    for (;;) {
        FAROUT_TRY(advance(parser));
        if (is_at(parser, YAML_SEQUENCE_END_EVENT))
            return FAROUT_OK;
        struct ecsv_column *columns =
            farout_grow(parser->pool->budget, header->columns, &header->capacity, header->count + 1,
                        sizeof *columns, parser->error);
        if (!columns)
            return FAROUT_ERROR_MEMORY;
        header->columns = columns;
        header->count++;
        FAROUT_TRY(read_mapping(parser, read_column_pair));
    }
}

static farout_status read_header_pair(struct parser *parser)
{
    if (is_at_key(parser, "delimiter"))
        return read_string(parser, &parser->header->delimiter);
    if (is_at_key(parser, "datatype") && parser->header->count == 0)
        return read_columns(parser);
    return skip_pair(parser);
}

/* ---- The document ---- */

static farout_status read_document(struct parser *parser)
{
    do
        FAROUT_TRY(advance(parser));
    while (is_at(parser, YAML_STREAM_START_EVENT) || is_at(parser, YAML_DOCUMENT_START_EVENT));
    return is_at(parser, YAML_STREAM_END_EVENT) ? FAROUT_OK
                                                : read_mapping(parser, read_header_pair);
}

farout_status farout_ecsv_header_parse(struct text yaml, const char *file, struct pool *pool,
                                       struct ecsv_header *header, farout_error *error)
{
    struct parser parser = {.file = file, .pool = pool, .header = header, .error = error};
    *header = (struct ecsv_header){0};
    char *utf8 = farout_text_copy(yaml.length ? yaml : text_of(""));
    if (!utf8 || !yaml_parser_initialize(&parser.yaml)) {
        free(utf8);
        return FAROUT_FAIL_MEMORY(error);
    }
    yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)utf8, strlen(utf8));
    farout_status status = read_document(&parser);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    free(utf8);
    return status;
}
