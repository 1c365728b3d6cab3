/* A reader that passes on another's batches under the table's columns. Those that the file lacks
 * have its partition's value in every row, or else a gap. */
#include "formats/lake/lake.h"

#include "base/text/number.h"
#include "base/text/utf8.h"

#define NOT_STORED SIZE_MAX

/* Where one of the table's columns comes from. */
struct origin {
    size_t place; /* in the inner reader, or NOT_STORED */
    char *text;   /* of its one value; NULL for a gap */
    union {
        bool truth;
        int64_t whole;
        double real;
    } number;
};

struct lane_cells {
    struct cells *cells;
    struct buffer texts, missing;
};

struct adapter {
    struct reader reader;
    struct reader *inner;
    struct pool pool;
    struct column *columns;
    struct origin *origins;
    const uint8_t *wanted;
    uint8_t *inner_wanted;
    struct lane_cells *lanes;
    size_t lane_count;
};

/* ---- Reading ---- */

static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct adapter *self = (struct adapter *)reader;
    self->wanted = wanted;
    for (size_t c = 0; c < reader->column_count; c++) {
        const struct origin *origin = &self->origins[c];
        if (origin->place != NOT_STORED)
            self->inner_wanted[origin->place] = wanted[c];
        char *point = origin->text ? strchr(origin->text, '.') : NULL;
        if (point && reader->decimal_comma && is_numeric(self->columns[c].type))
            *point = ','; /* as in the file's own cells */
    }
    self->inner->decimal_comma = reader->decimal_comma;
    FAROUT_TRY(self->inner->methods->start(self->inner, self->inner_wanted, lanes, error));
    for (size_t i = 0; i < *lanes; i++)
        if (!self->lanes[i].cells)
            FAROUT_TRY(POOL_TAKE(&self->pool, self->lanes[i].cells, reader->column_count, error));
    return FAROUT_OK;
}

static farout_status claim(struct reader *reader, size_t lane, bool *found, farout_error *error)
{
    struct reader *inner = ((struct adapter *)reader)->inner;
    return inner->methods->claim(inner, lane, found, error);
}

/* A number keeps its spelling, as in 007. */
static bool gives_texts(const struct adapter *self, size_t column)
{
    return self->origins[column].text ? self->wanted[column] & WANT_TEXTS
                                      : self->columns[column].type == VALUE_TEXT;
}

/* The cells of text files have numbers in every column, which are WORD_VALUE for text. */
static struct numbers constant_numbers(const struct adapter *self, size_t column)
{
    enum value_type type = self->columns[column].type;
    if (!is_numeric(type) && !(self->wanted[column] & WANT_NUMBERS))
        return (struct numbers){0};
    return (struct numbers){&self->origins[column].number, 0,
                            is_numeric(type) ? type : VALUE_FLOAT64, false};
}

static farout_status make_room(struct adapter *self, struct lane_cells *lane, size_t rows,
                               farout_error *error)
{
    size_t columns = 0;
    for (size_t c = 0; c < self->reader.column_count; c++)
        columns += self->wanted[c] && self->origins[c].place == NOT_STORED && gives_texts(self, c);
    struct budget *budget = self->pool.budget;
    FAROUT_TRY(farout_buffer_reserve(&lane->texts, budget, columns * rows * sizeof(struct text), 0,
                                     error));
    FAROUT_TRY(farout_buffer_reserve(&lane->missing, budget, rows, 0, error));
    memset(lane->missing.bytes, 1, rows);
    return FAROUT_OK;
}

static farout_status read_batch(struct reader *reader, size_t lane_index, struct batch *batch,
                                farout_error *error)
{
    struct adapter *self = (struct adapter *)reader;
    struct lane_cells *lane = &self->lanes[lane_index];
    FAROUT_TRY(self->inner->methods->read(self->inner, lane_index, batch, error));
    if (batch->rows == 0)
        return FAROUT_OK;
    FAROUT_TRY(make_room(self, lane, batch->rows, error));
    struct text *texts = (struct text *)lane->texts.bytes;
    for (size_t c = 0; c < reader->column_count; c++) {
        const struct origin *origin = &self->origins[c];
        if (!self->wanted[c])
            continue;
        if (origin->place != NOT_STORED) {
            lane->cells[c] = batch->columns[origin->place];
            continue;
        }
        lane->cells[c] =
            (struct cells){.numbers = constant_numbers(self, c),
                           .texts = gives_texts(self, c) ? texts : NULL,
                           .missing = origin->text ? NULL : (uint8_t *)lane->missing.bytes};
        struct text text = text_of(origin->text ? origin->text : "");
        for (size_t i = 0; lane->cells[c].texts && i < batch->rows; i++)
            *texts++ = text;
    }
    batch->columns = lane->cells;
    return FAROUT_OK;
}

static void close_reader(struct reader *reader)
{
    struct adapter *self = (struct adapter *)reader;
    self->inner->methods->close(self->inner);
    for (size_t i = 0; self->lanes && i < self->lane_count; i++) {
        farout_release(self->lanes[i].texts.bytes);
        farout_release(self->lanes[i].missing.bytes);
    }
    farout_pool_clear(&self->pool);
    farout_release(self);
}

struct reader *farout_lake_inner(struct reader *reader)
{
    return reader->methods->close == close_reader ? ((struct adapter *)reader)->inner : reader;
}

/* ---- Columns ---- */

static farout_status set_constant(struct adapter *self, const struct lake *lake, size_t file,
                                  const struct declared_column *declared, farout_error *error)
{
    struct origin *origin = &self->origins[self->reader.column_count];
    const char *value = farout_lake_value(lake, file, declared);
    if (!value)
        return FAROUT_OK;
    struct text text = text_of(value);
    origin->text = farout_pool_copy(&self->pool, text, error);
    if (!origin->text)
        return FAROUT_ERROR_MEMORY;
    __int128_t whole = 0;
    double real = WORD_VALUE;
    bool valid = true;
    if (declared->type == VALUE_INT64)
        valid = farout_whole_parse(text, &whole) && whole == (int64_t)whole;
    else if (is_numeric(declared->type))
        valid = farout_cell_parse(text, NOTATION_PLAIN, &real) != CELL_WORD;
    if (!valid)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s: its partition's value '%s' does not suit the type of column %s",
                           lake->paths.items[file], farout_excerpt(text).text, declared->name);
    if (declared->type == VALUE_INT64)
        origin->number.whole = (int64_t)whole;
    else if (declared->type == VALUE_BOOL)
        origin->number.truth = real != 0;
    else
        origin->number.real = real;
    return FAROUT_OK;
}

/* Adds a column that the file stores at `place`, or does not store. */
static farout_status add_column(struct adapter *self, const struct lake *lake, size_t file,
                                struct column column, size_t place, farout_error *error)
{
    const struct declared_column *declared = farout_lake_declared(lake, column.name);
    self->origins[self->reader.column_count].place = place;
    column.is_partition = declared && declared->is_partition;
    if (column.is_partition && place == NOT_STORED) {
        column.type = declared->type;
        column.format = declared->format;
        FAROUT_TRY(set_constant(self, lake, file, declared, error));
    }
    self->columns[self->reader.column_count++] = column;
    return FAROUT_OK;
}

/* The first of the inner reader's columns of that name, from `guess` round, that is not taken. */
static size_t take_place(struct adapter *self, const char *name, size_t guess)
{
    uint8_t *taken = self->inner_wanted;
    for (size_t step = 0; step < self->inner->column_count; step++) {
        size_t place = (guess + step) % self->inner->column_count;
        const struct column *own = &self->inner->columns[place];
        if (taken[place] || strcmp(own->name ? own->name : "", name ? name : "") != 0)
            continue;
        taken[place] = 1;
        return own->is_untyped ? NOT_STORED : place;
    }
    return NOT_STORED;
}

static farout_status add_merged(struct adapter *self, const struct lake *lake, size_t file,
                                farout_error *error)
{
    for (size_t c = 0, next = 0; c < lake->merged.count; c++) {
        struct column column = lake->merged.columns[c];
        size_t place = take_place(self, column.name, next);
        if (place != NOT_STORED) {
            column = self->inner->columns[place];
            next = place + 1;
        }
        FAROUT_TRY(add_column(self, lake, file, column, place, error));
    }
    memset(self->inner_wanted, 0, self->inner->column_count);
    return FAROUT_OK;
}

static bool has_column(const struct adapter *self, const char *name)
{
    for (size_t c = 0; c < self->reader.column_count; c++)
        if (self->columns[c].name && strcmp(self->columns[c].name, name) == 0)
            return true;
    return false;
}

static farout_status add_columns(struct adapter *self, const struct lake *lake, size_t file,
                                 farout_error *error)
{
    const struct reader *inner = self->inner;
    size_t most = max_size(lake->merged.count, inner->column_count) + lake->declared_count;
    FAROUT_TRY(POOL_TAKE(&self->pool, self->columns, most, error));
    FAROUT_TRY(POOL_TAKE(&self->pool, self->origins, most, error));
    FAROUT_TRY(POOL_TAKE(&self->pool, self->inner_wanted, inner->column_count, error));
    FAROUT_TRY(POOL_TAKE(&self->pool, self->lanes, self->lane_count, error));
    self->reader.columns = self->columns;
    self->reader.column_count = 0;
    if (lake->merged.count > 0)
        FAROUT_TRY(add_merged(self, lake, file, error));
    for (size_t c = 0; lake->merged.count == 0 && c < inner->column_count; c++)
        FAROUT_TRY(add_column(self, lake, file, inner->columns[c], c, error));
    for (size_t i = 0; !lake->has_schema && i < lake->declared_count; i++) {
        struct column column = {.name = lake->declared[i].name, .type = lake->declared[i].type};
        if (has_column(self, column.name))
            continue;
        FAROUT_TRY(add_column(self, lake, file, column, NOT_STORED, error));
        self->reader.folder_columns++;
    }
    return FAROUT_OK;
}

farout_status farout_lake_adapt(const struct lake *lake, size_t file, struct job *job,
                                struct reader **reader, farout_error *error)
{
    static const struct reader_methods in_order = {start, NULL, read_batch, close_reader},
                                       in_lanes = {start, claim, read_batch, close_reader};
    struct reader *inner = *reader;
    if (inner->matrix || inner->column_count == 0 || lake->merged.count + lake->declared_count == 0)
        return FAROUT_OK;
    struct adapter *self;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, self, 1, error));
    *self = (struct adapter){
        .reader = *inner, .inner = inner, .pool.budget = job->budget, .lane_count = job->threads};
    self->reader.methods = inner->methods->claim ? &in_lanes : &in_order;
    *reader = &self->reader;
    return add_columns(self, lake, file, error);
}
