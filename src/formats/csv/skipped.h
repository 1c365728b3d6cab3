/* Counts of the lines of delimited text that are not rows. */
#ifndef FAROUT_FORMATS_CSV_SKIPPED_H
#define FAROUT_FORMATS_CSV_SKIPPED_H

#include <stddef.h>
#include <stdint.h>

enum skip_kind { SKIP_TITLE, SKIP_UNITS, SKIP_COMMENT, SKIP_BLANK, SKIP_TOTALS, SKIP_KINDS };

/* Some lines of one kind, and where the first of them is. */
struct line_tally {
    int64_t count, line;
    size_t file; /* its place among the table's files */
};

static inline void tally_add(struct line_tally *tally, struct line_tally more)
{
    int64_t count = tally->count + more.count;
    if (more.count > 0 && (tally->count == 0 || more.file < tally->file ||
                           (more.file == tally->file && more.line < tally->line)))
        *tally = more;
    tally->count = count;
}

static inline void tally_line(struct line_tally *tally, int64_t line)
{
    tally_add(tally, (struct line_tally){.count = 1, .line = line});
}

#endif
