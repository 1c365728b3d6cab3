/* Writes a prepared store. The values stay in their own units, and the scaling is recorded beside
 * them. The header goes last, when its checksums are known. */
#include "io/file.h"
#include "source/formula/computed.h"
#include "source/id_types.h"
#include "source/kept_texts.h"
#include "source/store.h"
#include "table/store/regions.h"
#include "table/store/shuffle.h"

#include <stdlib.h>

#define SECTION_BYTES (256 * KIB)

/* Writes one section of the file from start to end. */
struct section {
    int64_t offset; /* of the buffer's first byte */
    char *buffer;
    size_t used;
    uint32_t checksum;
};

struct writer {
    struct table *table;
    int file;
    const char *name;
    farout_error *error;
    struct store_header header;
    FILE *descriptions; /* into `described` */
    char *described;
    size_t *texts, text_count; /* the columns of an id record */

    size_t buffer_bytes, record_bytes, block_rows;
    struct section main, ids; /* the id records are written beside their index */
    char *values, *record;
    int64_t *rows;

    /* Rows go through the shuffle, unless they keep their order. */
    struct shuffle shuffle;
    struct regions *regions; /* NULL for a random order */
    int64_t *places;         /* of the block's rows in the order of the regions */
};

static farout_status flush(const struct writer *writer, struct section *section)
{
    size_t size = section->used;
    section->checksum = farout_checksum(section->checksum, section->buffer, size);
    section->offset += (int64_t)size;
    section->used = 0;
    return farout_file_write(writer->file, writer->name, section->offset - (int64_t)size,
                             section->buffer, size, writer->error);
}

static farout_status put(const struct writer *writer, struct section *section, const void *bytes,
                         size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = min_size(size - done, writer->buffer_bytes - section->used);
        memcpy(section->buffer + section->used, (const char *)bytes + done, piece);
        section->used += piece;
        if (section->used == writer->buffer_bytes)
            FAROUT_TRY(flush(writer, section));
    }
    return FAROUT_OK;
}

/* ---- Columns ---- */

static bool is_id(const struct source *source, size_t column)
{
    for (size_t id = 0; id < source->shown_ids; id++)
        if (source->ids[id] == column)
            return true;
    return source->columns[column].roles & ROLE_LABEL;
}

/* Lists the columns whose text is stored: the ids, the times that are text, and the categories. */
static void list_texts(struct writer *writer)
{
    const struct table *table = writer->table;
    const struct source *source = &table->source;
    size_t count = 0;
    for (size_t id = 0; id < source->id_count; id++)
        if (is_id(source, source->ids[id]))
            writer->texts[count++] = source->ids[id];
    for (size_t c = 0; c < source->column_count; c++)
        if (is_text_time(&source->columns[c]) && has_text(&source->columns[c]) &&
            farout_may_hold_times(source, c) && !is_id(source, c))
            writer->texts[count++] = c;
    writer->header.ids = (uint32_t)count;
    for (size_t j = 0; j < table->categorical_count; j++)
        if (source->columns[table->used[j]].key_rule != KEYS_LEGACY)
            writer->texts[count++] = table->used[j];
    writer->text_count = count;
}

static void describe(struct writer *writer, struct store_description description, const char *name)
{
    uint32_t version = description.kind >= STORED_TEXT || description.detail ? STORE_VERSION
                       : description.kind > STORED_ID ? STORE_VERSION_FORMULAS
                                                      : STORE_VERSION_PLAIN;
    writer->header.version = (uint32_t)max_size(writer->header.version, version);
    description.name_bytes = (uint32_t)strlen(name) + 1;
    fwrite(&description, sizeof description, 1, writer->descriptions);
    fwrite(name, description.name_bytes, 1, writer->descriptions);
}

static struct store_description unscaled(enum stored_kind kind, unsigned detail)
{
    return (struct store_description){.scale = {1, 0, 1}, .kind = kind, .detail = detail};
}

static void describe_columns(struct writer *writer)
{
    const struct table *table = writer->table;
    const struct scaling *scaling = &table->scaling;
    for (size_t j = 0; j < table->used_count; j++) {
        const struct source_column *column = used_column(table, j);
        struct store_description description = unscaled(STORED_NUMBER, 0);
        if (j < table->categorical_count)
            description = unscaled(STORED_CATEGORY, column->key_rule);
        else if (scaling->kind != SCALE_NONE)
            description.scale =
                (struct stored_scale){scaling->prescale[j], scaling->centre[j], scaling->spread[j]};
        describe(writer, description, column->name);
    }
    for (size_t i = 0; i < writer->header.ids; i++) {
        const struct source_column *column = &table->source.columns[writer->texts[i]];
        bool shown = is_id(&table->source, writer->texts[i]);
        describe(writer, unscaled(shown ? STORED_ID : STORED_TEXT, column->semantic_type),
                 column->name);
    }
}

/* The formulas that an input store was prepared with come before those of this run. */
static void describe_formulas(struct writer *writer, enum stored_kind kind,
                              const struct texts *stored, const struct formula *own, size_t count)
{
    for (size_t i = 0; i < stored->count; i++)
        describe(writer, unscaled(kind, 0), stored->items[i]);
    for (size_t i = 0; i < count; i++)
        describe(writer, unscaled(kind, 0), own[i].text);
}

static void describe_formulas_and_units(struct writer *writer)
{
    static const struct store plain;
    static const struct computed nothing;
    const struct table *table = writer->table;
    const struct store *store = table->source.store ? table->source.store : &plain;
    const struct computed *computed = table->source.computed ? table->source.computed : &nothing;
    describe_formulas(writer, STORED_DEFINITION, &store->definitions, computed->definitions,
                      computed->definition_count);
    describe_formulas(writer, STORED_CONDITION, &store->conditions, computed->conditions,
                      computed->condition_count);
    for (size_t j = 0; j < table->used_count; j++) {
        const struct source_column *column = used_column(table, j);
        struct stored_scale unit = {1, column->unit.origin, column->unit.nanoseconds};
        if (column->unit.nanoseconds > 0)
            describe(writer, (struct store_description){.scale = unit, .kind = STORED_UNIT},
                     column->name);
    }
}

/* The number that the store gives the column of an id record's text. */
static size_t stored_column(const struct writer *writer, size_t text)
{
    const struct table *table = writer->table;
    if (text < writer->header.ids)
        return table->used_count + text;
    size_t j = 0;
    while (table->used[j] != writer->texts[text])
        j++;
    return j;
}

/* A store does not record the decimal mark of its texts, so fractions with a comma stay text. */
static farout_status describe_types(struct writer *writer)
{
    for (size_t i = 0; i < writer->text_count; i++) {
        struct id_type type;
        FAROUT_TRY(farout_id_type(&writer->table->source, writer->texts[i], &type, writer->error));
        struct store_description description = unscaled(STORED_TYPE, 0);
        description.scale.centre = (double)stored_column(writer, i);
        if (*type.format && !(type.notation == NOTATION_COMMA && strcmp(type.format, "g") == 0))
            describe(writer, description, type.format);
    }
    return FAROUT_OK;
}

static farout_status write_descriptions(struct writer *writer)
{
    size_t size;
    writer->descriptions = open_memstream(&writer->described, &size);
    if (!writer->descriptions)
        return FAROUT_FAIL_MEMORY(writer->error);
    describe_columns(writer);
    describe_formulas_and_units(writer);
    farout_status status = describe_types(writer);
    bool failed = ferror(writer->descriptions);
    if (fclose(writer->descriptions) != 0 || failed || !writer->described)
        return FAROUT_FAIL_MEMORY(writer->error);
    FAROUT_TRY(status);
    if (size > STORE_DESCRIPTION_LIMIT)
        return FAROUT_FAIL(writer->error, FAROUT_ERROR_DATA,
                           "%s: the columns' names exceed a store's limit of %zu MiB",
                           farout_table_name(writer->table), STORE_DESCRIPTION_LIMIT / MIB);
    writer->header.description_bytes = (int64_t)size;
    writer->main.offset = (int64_t)(sizeof writer->header + size);
    return farout_file_write(writer->file, writer->name, sizeof writer->header, writer->described,
                             size, writer->error);
}

static farout_status write_header(struct writer *writer)
{
    struct store_header *header = &writer->header;
    uint32_t checksum =
        farout_checksum(header_seed(header->version), (const char *)header + STORE_CHECKED_FROM,
                        sizeof *header - STORE_CHECKED_FROM);
    header->checksum =
        farout_checksum(checksum, writer->described, (size_t)header->description_bytes);
    return farout_file_write(writer->file, writer->name, 0, header, sizeof *header, writer->error);
}

/* ---- Rows ---- */

static farout_status changed(const struct writer *writer)
{
    return refuse_change(farout_table_name(writer->table), writer->error);
}

/* `position` is where the block's row `index` would go if the rows kept their order. */
static farout_status write_record(struct writer *writer, size_t index, int64_t position)
{
    size_t size = writer->record_bytes, value_bytes = size - RECORD_EXTRA;
    memcpy(writer->record, &writer->rows[index], sizeof *writer->rows);
    memcpy(writer->record + RECORD_VALUES, writer->values + index * value_bytes, value_bytes);
    if (writer->shuffle.count == 0) {
        seal_record(writer->record, size, position);
        return put(writer, &writer->main, writer->record, size);
    }
    uint64_t seed = (uint64_t)writer->table->job->table->shuffle_seed;
    size_t place = writer->regions
                       ? (size_t)writer->places[index]
                       : farout_random_position((uint64_t)position, writer->shuffle.count, seed);
    return place < writer->shuffle.count
               ? farout_shuffle_add(&writer->shuffle, writer->record, place, writer->error)
               : changed(writer);
}

static farout_status write_block(struct writer *writer, int64_t first, size_t count,
                                 int64_t *written)
{
    if (writer->regions)
        FAROUT_TRY(
            farout_regions_place(writer->regions, first, count, writer->places, writer->error));
    for (size_t i = 0; i < count; i++) {
        if (writer->rows[i] == NO_ROW)
            continue;
        if (*written == writer->header.rows)
            return changed(writer);
        FAROUT_TRY(write_record(writer, i, (*written)++));
    }
    return FAROUT_OK;
}

static farout_status choose_order(struct writer *writer)
{
    struct table *table = writer->table;
    struct job *job = table->job;
    if (job->table->shuffle_seed < 0) {
        if (table->shape.rows < FEWEST_ORDERED_ROWS)
            return FAROUT_OK;
        FAROUT_TRY(farout_regions_find(table, &writer->regions, writer->error));
        FAROUT_TRY(FAROUT_ALLOCATE(job->budget, writer->places, writer->block_rows, writer->error));
    }
    writer->shuffle = (struct shuffle){.job = job,
                                       .file = writer->file,
                                       .name = writer->name,
                                       .offset = writer->main.offset,
                                       .count = (size_t)table->shape.rows,
                                       .record_bytes = writer->record_bytes};
    return farout_shuffle_start(&writer->shuffle, writer->error);
}

static farout_status write_records(struct writer *writer)
{
    struct table *table = writer->table;
    struct job *job = table->job;
    FAROUT_TRY(choose_order(writer));
    farout_type type = writer->header.value_bytes == 4 ? FAROUT_FLOAT32 : FAROUT_FLOAT64;
    struct target target = used_target(table, writer->values, type);
    int64_t positions = table->shape.positions, written = 0;
    farout_monitor_phase(job->monitor, "writing rows", "rows", positions);
    for (int64_t first = 0; first < positions; first += (int64_t)writer->block_rows) {
        size_t count = min_size((size_t)(positions - first), writer->block_rows);
        FAROUT_TRY(farout_monitor_check(job->monitor, writer->error));
        FAROUT_TRY(
            farout_table_gather(table, 0, first, count, target, writer->rows, writer->error));
        FAROUT_TRY(write_block(writer, first, count, &written));
        farout_monitor_advance(job->monitor, (int64_t)count);
    }
    if (written < table->shape.rows)
        return changed(writer);
    return writer->shuffle.count > 0 ? farout_shuffle_finish(&writer->shuffle, writer->error)
                                     : flush(writer, &writer->main);
}

/* ---- Ids ---- */

static farout_status write_id_record(struct writer *writer, int64_t row)
{
    struct source *source = &writer->table->source;
    struct text text = {"", 0};
    uint32_t size = 0;
    for (size_t id = 0; id < writer->text_count; id++) {
        FAROUT_TRY(farout_source_text(source, row, writer->texts[id], &text, writer->error));
        size += (uint32_t)(sizeof size + text.length);
    }
    FAROUT_TRY(put(writer, &writer->main, &writer->header.id_record_bytes, sizeof(int64_t)));
    FAROUT_TRY(put(writer, &writer->ids, &size, sizeof size));
    writer->header.id_record_bytes += (int64_t)sizeof size + size;
    for (size_t id = 0; id < writer->text_count; id++) {
        if (writer->text_count > 1) /* a text lasts only until the next is asked for */
            FAROUT_TRY(farout_source_text(source, row, writer->texts[id], &text, writer->error));
        uint32_t length = (uint32_t)text.length;
        FAROUT_TRY(put(writer, &writer->ids, &length, sizeof length));
        FAROUT_TRY(put(writer, &writer->ids, text.bytes, length));
    }
    return FAROUT_OK;
}

static farout_status write_ids(struct writer *writer)
{
    struct store_header *header = &writer->header;
    struct monitor *monitor = writer->table->job->monitor;
    int64_t start = (int64_t)sizeof *header + header->description_bytes +
                    header->rows * (int64_t)writer->record_bytes;
    writer->main = (struct section){.offset = start, .buffer = writer->main.buffer};
    writer->ids.offset = start + header->input_rows * (int64_t)sizeof(int64_t);
    farout_monitor_phase(monitor, "writing ids", "rows", header->input_rows);
    for (int64_t row = 0; row < header->input_rows; row++) {
        FAROUT_TRY(write_id_record(writer, row));
        if (row % 1024 == 1023) {
            farout_monitor_advance(monitor, 1024);
            FAROUT_TRY(farout_monitor_check(monitor, writer->error));
        }
    }
    FAROUT_TRY(flush(writer, &writer->main));
    FAROUT_TRY(flush(writer, &writer->ids));
    header->id_index_checksum = writer->main.checksum;
    header->id_records_checksum = writer->ids.checksum;
    return FAROUT_OK;
}

static farout_status write_store(struct writer *writer)
{
    struct budget *budget = writer->table->job->budget;
    farout_error *error = writer->error;
    writer->buffer_bytes = clamp_size(farout_budget_limit(budget) / 32, 1, SECTION_BYTES);
    writer->record_bytes =
        (size_t)writer->header.columns * writer->header.value_bytes + RECORD_EXTRA;
    writer->block_rows = max_size(writer->buffer_bytes / writer->record_bytes, 1);
    FAROUT_TRY(FAROUT_ALLOCATE(budget, writer->main.buffer, writer->buffer_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, writer->ids.buffer, writer->buffer_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, writer->record, writer->record_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, writer->rows, writer->block_rows, error));
    FAROUT_TRY(
        FAROUT_ALLOCATE(budget, writer->values, writer->block_rows * writer->record_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, writer->texts, writer->table->source.column_count, error));

    list_texts(writer);
    FAROUT_TRY(write_descriptions(writer));
    FAROUT_TRY(write_records(writer));
    if (writer->text_count > 0)
        FAROUT_TRY(write_ids(writer));
    return write_header(writer);
}

farout_status farout_store_write(struct table *table, int file, const char *name,
                                 farout_error *error)
{
    if (HOST_IS_BIG_ENDIAN)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "a store needs a little-endian machine");
    struct writer writer = {.table = table, .file = file, .name = name, .error = error};
    writer.header = (struct store_header){.rows = table->shape.rows,
                                          .input_rows = table->source.input_rows,
                                          .clip = table->scaling.clip,
                                          .columns = (uint32_t)table->used_count,
                                          .value_bytes = (uint32_t)type_bytes(table->gathered_type),
                                          .scale = table->scaling.kind - SCALE_NONE};
    memcpy(writer.header.magic, STORE_MAGIC, sizeof writer.header.magic);
    farout_status status = write_store(&writer);
    farout_shuffle_end(&writer.shuffle);
    farout_regions_free(writer.regions);
    free(writer.described);
    farout_release(writer.texts);
    farout_release(writer.places);
    farout_release(writer.main.buffer);
    farout_release(writer.ids.buffer);
    farout_release(writer.record);
    farout_release(writer.rows);
    farout_release(writer.values);
    return status;
}
