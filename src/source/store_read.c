/* Opens a prepared store. Its header and ids are checked now, and each record when it is read. */
#include "source/columns.h"
#include "source/roles.h"
#include "source/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define CHECK_BYTES (64 * KIB)

static farout_status corrupted(const char *name, const char *what, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is corrupted: %s; prepare it again", name,
                       what);
}

static farout_status truncated(const char *name, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is truncated; prepare it again", name);
}

static bool is_sound(const struct store_header *header)
{
    return header->rows > 0 && header->input_rows >= header->rows && header->columns > 0 &&
           (uint64_t)header->columns + header->ids <= 2 * MAX_COLUMNS &&
           header->description_bytes >= 0 && header->id_record_bytes >= 0 && header->clip >= 0 &&
           (header->value_bytes == 4 || header->value_bytes == 8) &&
           header->scale <= SCALE_ROBUST - SCALE_NONE;
}

/* The descriptions last until the next call on the stream. */
static farout_status read_header(struct stream *stream, struct store_header *header,
                                 struct text *descriptions, farout_error *error)
{
    const char *name = farout_stream_name(stream), *bytes;
    size_t got;
    FAROUT_TRY(farout_stream_peek(stream, sizeof *header, &bytes, &got, error));
    if (!farout_store_format.recognise(bytes, got))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is not a prepared store", name);
    if (got < sizeof *header)
        return truncated(name, error);
    memcpy(header, bytes, sizeof *header);
    if (header->version < STORE_VERSION_PLAIN || header->version > STORE_VERSION)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is corrupted, or comes from a later release: its format version is "
                           "%" PRIu32 ", and this release reads up to version %d",
                           name, header->version, STORE_VERSION);
    if (memcmp(header->magic, STORE_MAGIC, sizeof header->magic) != 0 || !is_sound(header) ||
        (size_t)header->description_bytes > STORE_DESCRIPTION_LIMIT)
        return corrupted(name, "its header is damaged", error);

    size_t size = sizeof *header + (size_t)header->description_bytes;
    if ((int64_t)size > farout_stream_size(stream))
        return truncated(name, error);
    FAROUT_TRY(farout_stream_peek(stream, size, &bytes, &got, error));
    if (got < size ||
        header->checksum != farout_checksum(header_seed(header->version),
                                            bytes + STORE_CHECKED_FROM, size - STORE_CHECKED_FROM))
        return corrupted(name, "its header fails its checksum", error);
    *descriptions = (struct text){bytes + sizeof *header, size - sizeof *header};
    return FAROUT_OK;
}

static bool take_description(struct text *rest, struct store_description *description,
                             const char **name)
{
    if (rest->length < sizeof *description)
        return false;
    memcpy(description, rest->bytes, sizeof *description);
    size_t size = sizeof *description + description->name_bytes;
    *name = rest->bytes + sizeof *description;
    if (description->name_bytes == 0 || size > rest->length || rest->bytes[size - 1] != '\0')
        return false;
    *rest = (struct text){rest->bytes + size, rest->length - size};
    struct stored_scale scale = description->scale;
    return isfinite(scale.centre) && isfinite(scale.prescale) && scale.prescale > 0 &&
           isfinite(scale.spread) && scale.spread > 0;
}

static void set_unit(struct source *source, const char *name, struct stored_scale scale)
{
    for (size_t c = 0; c < source->file_columns; c++)
        if (strcmp(source->columns[c].name, name) == 0)
            source->columns[c].unit = (struct time_unit){scale.spread, scale.centre};
}

static farout_status set_type(struct source *source, double column, const char *format,
                              farout_error *error)
{
    if (column < 0 || column >= (double)source->file_columns ||
        source->columns[(size_t)column].format)
        return corrupted(source->first_file, "a type's description is damaged", error);
    source->columns[(size_t)column].format = strdup(format);
    return source->columns[(size_t)column].format ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

/* Reads the descriptions that follow those of the columns: formulas, units of time and types. */
static farout_status read_formulas_and_units(struct source *source,
                                             const struct store_header *header, struct text rest,
                                             farout_error *error)
{
    struct store *store = source->store;
    while (rest.length > 0) {
        struct store_description description;
        const char *text;
        bool sound = take_description(&rest, &description, &text);
        if (sound && description.kind == STORED_UNIT)
            set_unit(source, text, description.scale);
        else if (sound && description.kind == STORED_TYPE)
            FAROUT_TRY(set_type(source, description.scale.centre, text, error));
        else if (sound && description.kind == STORED_DEFINITION)
            FAROUT_TRY(farout_texts_add(&store->definitions, text, error));
        else if (sound && description.kind == STORED_CONDITION)
            FAROUT_TRY(farout_texts_add(&store->conditions, text, error));
        else
            return corrupted(source->first_file, "a formula's description is damaged", error);
    }
    /* The checksum does not tell versions 1 and 2 apart, but only 2 has formulas. */
    if (header->version < STORE_VERSION &&
        (header->version == STORE_VERSION_FORMULAS) !=
            (store->definitions.count + store->conditions.count > 0))
        return corrupted(source->first_file, "its header is damaged", error);
    return FAROUT_OK;
}

static bool suits(struct store_description description, bool id)
{
    if (id)
        return (description.kind == STORED_ID || description.kind == STORED_TEXT) &&
               description.detail <= SEMANTIC_LABEL;
    return description.kind <= STORED_CATEGORY && description.detail <= KEYS_BY_TEXT;
}

/* `*texts` counts the texts of an id record so far. */
static void set_roles(struct source_column *column, struct store_description description,
                      size_t *texts)
{
    if (description.kind == STORED_CATEGORY) {
        column->roles = ROLE_STORED_CATEGORY | (stores_text(description) ? ROLE_TEXT_KEPT : 0);
        column->key_rule = (enum key_rule)description.detail;
        column->text_place = *texts;
        *texts += stores_text(description);
    } else if (description.kind != STORED_NUMBER) {
        column->roles = ROLE_STORED_ID | (description.kind == STORED_TEXT ? ROLE_TEXT_KEPT : 0);
        column->semantic_type = (enum semantic_type)description.detail;
    }
}

/* `columns` is room for one column for each description. */
static farout_status adopt_columns(struct source *source, const struct store_header *header,
                                   struct text descriptions, struct column *columns,
                                   farout_error *error)
{
    size_t count = (size_t)header->columns + header->ids, texts = header->ids;
    struct store_description description;
    struct text rest = descriptions;
    for (size_t c = 0; c < count; c++) {
        bool id = c >= header->columns;
        if (!take_description(&rest, &description, &columns[c].name) || !suits(description, id))
            return corrupted(source->first_file, "a column's description is damaged", error);
        columns[c].type = id ? VALUE_TEXT : source->parts[0].layout.type;
        source->store->scales[c] = description.scale;
    }
    struct reader reader = {.columns = columns, .column_count = count};
    FAROUT_TRY(farout_columns_adopt(source, &reader, error));
    FAROUT_TRY(read_formulas_and_units(source, header, rest, error));
    rest = descriptions;
    for (size_t c = 0; c < count && take_description(&rest, &description, &columns[c].name); c++) {
        source->columns[c].text_place = c - header->columns;
        set_roles(&source->columns[c], description, &texts);
    }
    return farout_roles_assign(source, error);
}

static farout_status read_columns(struct source *source, const struct store_header *header,
                                  struct text descriptions, farout_error *error)
{
    struct budget *budget = source->job->budget;
    size_t count = (size_t)header->columns + header->ids;
    source->store = farout_allocate(
        budget, 1, sizeof(struct store) + count * sizeof(struct stored_scale), error);
    if (!source->store)
        return FAROUT_ERROR_MEMORY;
    source->store->scale = (enum scale_kind)(SCALE_NONE + header->scale);
    source->store->clip = header->clip;

    struct column *columns;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, columns, count, error));
    farout_status status = adopt_columns(source, header, descriptions, columns, error);
    farout_release(columns);
    return status;
}

/* Makes `spill` a view of one section of the store, and checks it. */
static farout_status open_section(struct source *source, struct spill_buffer *spill, int64_t start,
                                  int64_t size, uint32_t checksum, farout_error *error)
{
    spill->name = source->first_file;
    spill->file = open(spill->name, O_RDONLY | O_CLOEXEC);
    if (spill->file < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot open %s", spill->name);
    spill->file_start = start;
    spill->size = size;
    if (comm_rank(source->comm) > 0) /* one check will do for all */
        return FAROUT_OK;

    struct buffer *buffer = &source->record_cache.buffer;
    size_t most = min_size(CHECK_BYTES, farout_budget_limit(source->job->budget) / 128);
    FAROUT_TRY(farout_buffer_reserve(buffer, source->job->budget, most, 0, error));
    uint32_t found = 0;
    for (int64_t done = 0; done < size; done += (int64_t)most) {
        size_t bytes = min_size(most, (size_t)(size - done));
        FAROUT_TRY(farout_monitor_check(source->job->monitor, error));
        FAROUT_TRY(farout_spill_read(spill, done, buffer->bytes, bytes, error));
        found = farout_checksum(found, buffer->bytes, bytes);
    }
    source->bytes_read += size;
    return found == checksum ? FAROUT_OK
                             : corrupted(spill->name, "its ids fail their checksum", error);
}

farout_status farout_store_open(struct source *source, struct part *part, struct stream *stream,
                                farout_error *error)
{
    if (source->files.count > 1 || farout_stream_size(stream) < 0 || part->path == part->copy_path)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is a prepared store, which must be the only input, and a plain file "
                           "on this machine that is neither piped nor compressed",
                           part->name);
    struct store_header header;
    struct text descriptions;
    FAROUT_TRY(read_header(stream, &header, &descriptions, error));
    part->rows = header.rows;
    part->width = header.columns;
    part->records = true;
    part->id_index = 0;
    part->layout.type = header.value_bytes == 4 ? VALUE_FLOAT32 : VALUE_FLOAT64;
    part->layout.offset = (int64_t)sizeof header + header.description_bytes;
    source->first_file = part->name;
    source->input_rows = header.input_rows;

    __int128_t index = part->layout.offset + (__int128_t)header.rows * farout_part_row_bytes(part);
    __int128_t ids =
        index + (header.id_record_bytes ? (__int128_t)header.input_rows * sizeof(int64_t) : 0);
    if (ids + header.id_record_bytes > farout_stream_size(stream))
        return truncated(part->name, error);
    if (ids + header.id_record_bytes < farout_stream_size(stream))
        return corrupted(part->name, "it goes on past its end", error);

    FAROUT_TRY(read_columns(source, &header, descriptions, error));
    FAROUT_TRY(open_section(source, &source->id_index, (int64_t)index, (int64_t)(ids - index),
                            header.id_index_checksum, error));
    return open_section(source, &source->id_records, (int64_t)ids, header.id_record_bytes,
                        header.id_records_checksum, error);
}

bool farout_store_has_legacy_keys(const farout_input *input)
{
    struct stat status;
    if (input->paths.count != 1 || stat(input->paths.items[0], &status) != 0 ||
        !S_ISREG(status.st_mode))
        return false;
    struct store_header header = {0};
    int file = open(input->paths.items[0], O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool whole = read(file, &header, sizeof header) == sizeof header;
    close(file);
    return whole && memcmp(header.magic, STORE_MAGIC, sizeof header.magic) == 0 &&
           header.version < STORE_VERSION;
}

void farout_store_free(struct store *store)
{
    if (!store)
        return;
    farout_texts_free(&store->definitions);
    farout_texts_free(&store->conditions);
    farout_release(store);
}

farout_status farout_store_check_records(const struct source *source, const char *records,
                                         int64_t first, size_t count, int64_t *rows,
                                         farout_error *error)
{
    size_t size = farout_part_row_bytes(&source->parts[0]);
    for (size_t i = 0; i < count; i++, records += size) {
        int64_t position = first + (int64_t)i;
        uint32_t checksum;
        memcpy(&rows[i], records, sizeof *rows);
        memcpy(&checksum, records + size - sizeof checksum, sizeof checksum);
        if (checksum == record_checksum(records, size, position) && rows[i] >= 0 &&
            rows[i] < source->input_rows)
            continue;
        char what[64];
        snprintf(what, sizeof what, "record %" PRId64 " fails its checksum", position);
        return corrupted(source->first_file, what, error);
    }
    return FAROUT_OK;
}
