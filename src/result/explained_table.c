/* Shows each entry of an explained result as people read it: a line of the aligned table for each
 * cause, with rounded values. Only the first line of an entry repeats its row, score and ids. */
#include "base/numbers.h"
#include "base/text/decimal.h"
#include "base/text/escape.h"
#include "result/result.h"

#include <math.h>
#include <stdlib.h>

enum { DIGITS = 6, NEIGHBORS_LISTED = 5, OWN_FIELDS = 6 };

struct listing {
    const struct frame *whole;
    const struct extra_columns *extra;
    size_t plain; /* the number of fields before the extra columns */
    int64_t entry;
    size_t line; /* within the entry */
    union datum *data;
    char share[8], numbers[2][DECIMAL_SIZE], neighbors[(NEIGHBORS_LISTED + 1) * DECIMAL_SIZE];
};

static union datum blank(enum field_type type)
{
    return type == FIELD_TEXT ? text_datum("") : (union datum){.integer = NO_NUMBER};
}

static const union datum *cause_at(const struct listing *listing, size_t line)
{
    return listing->data + listing->plain + line * listing->extra->cause_width;
}

/* A column that may hold categories has to be text throughout. */
static enum field_type value_type(const struct extra_columns *extra)
{
    return extra->cause_width > CAUSE_CATEGORY ? FIELD_TEXT : FIELD_REAL;
}

/* `whose` is 0 for the outlier, and 1 for its neighbours. */
static union datum show_value(struct listing *listing, size_t whose)
{
    const union datum *cause = cause_at(listing, listing->line);
    int digits = farout_digits_apart(cause[CAUSE_VALUE].real, cause[CAUSE_TYPICAL].real, DIGITS);
    double value = farout_rounded(cause[CAUSE_VALUE + whose].real, digits);
    if (value_type(listing->extra) == FIELD_REAL)
        return isnan(value) ? blank(FIELD_REAL) : (union datum){.real = value};
    if (isnan(value))
        return cause[CAUSE_CATEGORY + whose];
    farout_decimal_real(value, listing->numbers[whose]);
    return text_datum(listing->numbers[whose]);
}

static union datum show_share(struct listing *listing)
{
    double share = cause_at(listing, listing->line)[CAUSE_SHARE].real;
    if (share < 0.005)
        return text_datum(share > 0 ? "  <1%" : "");
    snprintf(listing->share, sizeof listing->share, "%4d%%", (int)lround(100 * share));
    return text_datum(listing->share);
}

static union datum show_neighbors(struct listing *listing)
{
    const struct extra_columns *extra = listing->extra;
    const union datum *neighbor = cause_at(listing, extra->causes);
    char *end = listing->neighbors;
    for (size_t i = 0; i < min_size(extra->neighbors, NEIGHBORS_LISTED); i++) {
        end = stpcpy(end, i > 0 ? " " : "");
        end += farout_decimal_integer(neighbor[i * extra->neighbor_width].integer, end);
    }
    stpcpy(end, extra->neighbors > NEIGHBORS_LISTED ? " ..." : "");
    return text_datum(listing->neighbors);
}

static farout_status advance(struct listing *listing, int64_t line, farout_error *error)
{
    if (line > 0 && ++listing->line < listing->extra->causes &&
        cause_at(listing, listing->line)[CAUSE_SHARE].real > 0)
        return FAROUT_OK;
    listing->line = 0;
    listing->entry = line > 0 ? listing->entry + 1 : 0;
    return listing->whole->read(listing->whole->context, listing->entry, listing->data, error);
}

static farout_status read_line(void *context, int64_t line, union datum *data, farout_error *error)
{
    struct listing *listing = context;
    FAROUT_TRY(advance(listing, line, error));
    bool first = listing->line == 0;
    for (size_t i = 0; i < listing->plain; i++)
        *data++ = first ? listing->data[i] : blank(listing->whole->fields[i].type);
    if (listing->extra->caption != NO_CAPTION)
        *data++ = first ? listing->data[listing->whole->width - 1] : blank(FIELD_TEXT);
    *data++ = cause_at(listing, listing->line)[CAUSE_COLUMN];
    *data++ = show_share(listing);
    *data++ = show_value(listing, 0);
    *data++ = show_value(listing, 1);
    if (listing->extra->neighbors > 0)
        *data = first ? show_neighbors(listing) : blank(FIELD_TEXT);
    return FAROUT_OK;
}

static size_t name_fields(const struct listing *listing, struct field *fields)
{
    size_t width = listing->plain;
    memcpy(fields, listing->whole->fields, width * sizeof *fields);
    if (listing->extra->caption != NO_CAPTION)
        fields[width++] = listing->whole->fields[listing->whole->width - 1];
    fields[width++] = (struct field){"column", FIELD_TEXT};
    fields[width++] = (struct field){"share", FIELD_TEXT};
    fields[width++] = (struct field){"value", value_type(listing->extra)};
    fields[width++] = (struct field){"typical", value_type(listing->extra)};
    if (listing->extra->neighbors > 0)
        fields[width++] = (struct field){"neighbors", FIELD_TEXT};
    return width;
}

farout_status farout_write_explained_table(const struct writer *writer, const struct frame *whole,
                                           const struct extra_columns *extra,
                                           const struct destination *destination,
                                           farout_error *error)
{
    struct listing listing = {.whole = whole,
                              .extra = extra,
                              .plain = whole->width - extra->width,
                              .data = calloc(whole->width, sizeof *listing.data)};
    struct field *fields = calloc(listing.plain + OWN_FIELDS, sizeof *fields);
    farout_status status;
    if (fields && listing.data) {
        struct frame lines = {.rows = extra->lines,
                              .width = name_fields(&listing, fields),
                              .fields = fields,
                              .read = read_line,
                              .context = &listing};
        status = farout_write_frame(writer, &lines, destination, error);
    } else {
        status = FAROUT_FAIL_MEMORY(error);
    }
    free(fields);
    free(listing.data);
    return status;
}
