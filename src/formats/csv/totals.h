/* Finds the lines of totals, subtotals and means among a file's rows, by adding the rows up. */
#ifndef FAROUT_FORMATS_CSV_TOTALS_H
#define FAROUT_FORMATS_CSV_TOTALS_H

#include "formats/csv/dialect.h"

enum {
    SUMMED_COLUMNS = 8, /* the first numeric ones */
    TOTALS_LEVELS = 3   /* such as shop, region and country */
};

/* The sums of some consecutive rows. */
struct group {
    int64_t rows;
    double sums[SUMMED_COLUMNS];
    int64_t gaps[SUMMED_COLUMNS];
    double lows[SUMMED_COLUMNS], highs[SUMMED_COLUMNS]; /* of its first rows */
};

/* What a row's text shows beyond its values: its label, and the precision of its numbers. */
struct row_text {
    bool labelled, named_total, named_mean;
    double units[SUMMED_COLUMNS]; /* the worth of each number's last digit */
};

struct totals {
    const struct dialect *dialect;
    size_t count, columns[SUMMED_COLUMNS];
    size_t slots[SUMMED_COLUMNS]; /* their places in a row of numbers, which the caller sets */

    /* The rows since the last subtotal, then those under subtotals since the last total of
     * subtotals, and so on. */
    struct group groups[TOTALS_LEVELS];
    size_t single_row_blocks; /* the number of latest rows that each ended a block */
    bool any;                 /* totals have been found */

    /* The file's first row, which may be the totals of all the others. */
    bool has_first, skips_first;
    double first[SUMMED_COLUMNS];
    struct row_text first_text;
};

/* One row: its numbers, and its record, which ends by `end`. */
struct totals_row {
    const double *numbers;
    const char *record, *end;
    bool ends_block; /* a blank line, a comment or the end of the file follows it */
};

enum row_verdict { ROW_PLAIN, ROW_TOTALS, ROW_ONLY_CALLED_TOTAL };

void farout_totals_start(struct totals *totals, const struct dialect *dialect);

/* Takes the file's next row, and adds it up unless it is totals itself. */
enum row_verdict farout_totals_take(struct totals *totals, struct totals_row row);

/* Whether the next row needs farout_totals_take even if it does not end a block. */
bool farout_totals_checks_each_row(const struct totals *totals);

/* Adds up `rows` rows, `width` numbers apart, without testing them for totals. */
void farout_totals_add(struct totals *totals, const double *numbers, size_t rows, size_t width);

/* Whether the first row is the sum of all the rows taken after it. */
bool farout_totals_first_is_sum(const struct totals *totals);

/* Whether the first row, which was skipped, is labelled as totals and is large enough to be the sum
 * of the rows taken so far and of more to come. */
bool farout_totals_first_may_be_sum(const struct totals *totals);

/* Whether a text has a word such as Total or Summe. */
bool farout_text_names_total(struct text text);

#endif
