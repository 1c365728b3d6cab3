/* A reader that passes on another's batches, with its times in the table's units. */
#include "source/time_units.h"

#include <math.h>

struct converter {
    struct reader reader;
    struct reader *inner;
    struct budget *budget;
    struct column *columns;
    uint8_t *wanted;
    struct cells *cells;
    size_t converted; /* the number of columns */
    struct buffer values;
};

static bool is_converted(const struct converter *self, size_t column)
{
    return time_units_differ(self->inner->columns[column].unit, self->columns[column].unit);
}

/* The text of a converted value is made from its number. */
static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct converter *self = (struct converter *)reader;
    *lanes = 1;
    for (size_t c = 0; c < reader->column_count; c++)
        self->wanted[c] = wanted[c] && is_converted(self, c) ? WANT_NUMBERS : wanted[c];
    return self->inner->methods->start(self->inner, self->wanted, &(size_t){1}, error);
}

/* The larger unit is a whole multiple of the smaller, so each step rounds once at most. */
static void convert(double *values, size_t count, struct time_unit from, struct time_unit to)
{
    double smaller = fmin(from.nanoseconds, to.nanoseconds);
    double times = from.nanoseconds / smaller, over = to.nanoseconds / smaller;
    double shift = (from.origin - to.origin) * 1e9 / to.nanoseconds;
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] * times / over + shift;
}

static farout_status read_batch(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    (void)lane;
    struct converter *self = (struct converter *)reader;
    FAROUT_TRY(farout_next_batch(self->inner, batch, error));
    FAROUT_TRY(farout_buffer_reserve(&self->values, self->budget,
                                     self->converted * batch->rows * sizeof(double), 0, error));
    double *values = (double *)self->values.bytes;
    for (size_t c = 0; c < reader->column_count && batch->rows > 0; c++) {
        if (!self->wanted[c])
            continue;
        struct cells own = self->cells[c] = batch->columns[c];
        if (!is_converted(self, c))
            continue;
        farout_numbers_widen(own.numbers, batch->rows, values, 1);
        convert(values, batch->rows, self->inner->columns[c].unit, self->columns[c].unit);
        self->cells[c] = (struct cells){.numbers = {values, sizeof *values, VALUE_FLOAT64, false},
                                        .missing = own.missing};
        values += batch->rows;
    }
    batch->columns = self->cells;
    return FAROUT_OK;
}

static void close_reader(struct reader *reader)
{
    struct converter *self = (struct converter *)reader;
    self->inner->methods->close(self->inner);
    farout_release(self->columns);
    farout_release(self->wanted);
    farout_release(self->cells);
    farout_release(self->values.bytes);
    farout_release(self);
}

farout_status farout_time_units_convert(const struct source *source, const size_t *places,
                                        struct budget *budget, struct reader **reader,
                                        farout_error *error)
{
    static const struct reader_methods methods = {
        .start = start, .read = read_batch, .close = close_reader};
    struct reader *inner = *reader;
    size_t count = inner->column_count, converted = 0;
    for (size_t c = 0; c < count; c++)
        converted += time_units_differ(inner->columns[places[c]].unit, source->columns[c].unit);
    if (converted == 0)
        return FAROUT_OK;

    struct converter *self;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, self, 1, error));
    *self = (struct converter){
        .reader = *inner, .inner = inner, .budget = budget, .converted = converted};
    self->reader.methods = &methods;
    *reader = &self->reader;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, self->columns, count, error));
    self->reader.columns = self->columns;
    for (size_t c = 0; c < count; c++) {
        struct column *column = &self->columns[places[c]];
        *column = inner->columns[places[c]];
        column->unit = source->columns[c].unit;
        if (is_converted(self, places[c]))
            column->type = VALUE_FLOAT64;
    }
    FAROUT_TRY(FAROUT_ALLOCATE(budget, self->wanted, count, error));
    return FAROUT_ALLOCATE(budget, self->cells, count, error);
}
