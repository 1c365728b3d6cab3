/* The prepared store: a cleaned table in one file. docs/internals/store-format.md defines the
 * format. */
#ifndef FAROUT_SOURCE_STORE_H
#define FAROUT_SOURCE_STORE_H

#include "base/checksum.h"
#include "formats/registry.h"
#include "job/settings/table.h"
#include "source/source.h"

#define STORE_DESCRIPTION_LIMIT (4 * MAX_HEADER_BYTES)

/* A store gets the lowest version that can hold it. */
enum { STORE_VERSION_PLAIN = 1, STORE_VERSION_FORMULAS = 2, STORE_VERSION = 3 };

/* The sections follow in this order: descriptions of the columns, records, id index, id records. */
struct store_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of the rest of the header and the descriptions */
    int64_t rows, input_rows;
    int64_t description_bytes, id_record_bytes;
    double clip;
    uint32_t columns, ids;
    uint32_t value_bytes, scale;
    uint32_t id_index_checksum, id_records_checksum;
};

enum { STORE_CHECKED_FROM = offsetof(struct store_header, rows) };

struct stored_scale {
    double prescale, centre, spread;
};

/* The header's checksum starts from this, so that from version 3 on it covers the version. */
static inline uint32_t header_seed(uint32_t version)
{
    return version < STORE_VERSION ? 0 : version;
}

enum stored_kind {
    STORED_NUMBER,
    STORED_CATEGORY,
    STORED_ID,
    STORED_DEFINITION,
    STORED_CONDITION,
    STORED_TEXT, /* an id that is shown only if --id names it */
    STORED_UNIT, /* a column's time unit, with its origin as centre and its length as spread */
    STORED_TYPE  /* the format of a text's id_type, with its column's number as centre */
};

/* The name, or the formula, follows, with a NUL. */
struct store_description {
    struct stored_scale scale;
    uint16_t kind;
    uint16_t detail; /* an id's semantic type, or a category's key rule */
    uint32_t name_bytes;
};

_Static_assert(sizeof(struct store_header) == 80 && sizeof(struct store_description) == 32,
               "the file holds these as they are in memory");

/* Whether id records have the category's text, which follows that of the ids. */
static inline bool stores_text(struct store_description description)
{
    return description.kind == STORED_CATEGORY && description.detail != KEYS_LEGACY;
}

/* A record is a row number, the values, and a checksum. */
enum { RECORD_VALUES = sizeof(int64_t), RECORD_EXTRA = RECORD_VALUES + sizeof(uint32_t) };

/* The position is mixed in, so that a record in the wrong place fails too. */
static inline uint32_t record_checksum(const char *record, size_t size, int64_t position)
{
    return farout_checksum(0, record, size - sizeof(uint32_t)) ^ (uint32_t)position;
}

static inline void seal_record(char *record, size_t size, int64_t position)
{
    uint32_t checksum = record_checksum(record, size, position);
    memcpy(record + size - sizeof checksum, &checksum, sizeof checksum);
}

/* What an open store says about scaling, and about how it was prepared. */
struct store {
    enum scale_kind scale;
    double clip;
    struct texts definitions, conditions;
    struct stored_scale scales[]; /* for each of the source's columns */
};

/* Makes `part` and the source's columns from a stream that has not been consumed. */
farout_status farout_store_open(struct source *source, struct part *part, struct stream *stream,
                                farout_error *error);

/* Whether the input is a store of a version whose categories have the keys of KEYS_LEGACY. */
bool farout_store_has_legacy_keys(const farout_input *input);

/* Accepts NULL. */
void farout_store_free(struct store *store);

/* Checks the records at positions [first, first + count), and gives their row numbers. */
farout_status farout_store_check_records(const struct source *source, const char *records,
                                         int64_t first, size_t count, int64_t *rows,
                                         farout_error *error);

#endif
