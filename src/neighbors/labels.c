/* Dictionary encoding of labels. A hash table gives each distinct label a code, in the order of
 * first appearance, and each training row stores its code. The labels are then sorted, and
 * `classes` maps a code to its label's rank. */
#include "neighbors/labels.h"

#include "base/numbers.h"
#include "base/text/number.h"
#include "base/text/utf8.h"
#include "io/spill/spill_buffer.h"
#include "job/settings/format.h"
#include "table/kept_rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { ROWS_AT_ONCE = 1024, FIRST_CAPACITY = 16 };

struct label {
    size_t offset, length; /* in the texts */
    double value;          /* NaN unless it is a number */
    uint32_t code;
};

struct labels {
    struct job *job;
    bool drops_missing;
    struct label *items;
    uint32_t count, capacity;
    uint32_t *slots; /* 2 * capacity of them: an item's index plus 1, or 0 */
    struct buffer texts;

    uint32_t training_classes; /* the first items, which come from the training table */
    bool numeric;              /* whether all of those are numbers */
    uint32_t *classes;         /* by code */
    struct spill_buffer codes; /* a uint32_t for each row number */
};

uint32_t farout_labels_count(const struct labels *labels)
{
    return labels->count;
}

static struct text label_text(const struct labels *labels, const struct label *label)
{
    return (struct text){labels->texts.bytes + label->offset, label->length};
}

struct text farout_labels_text(const struct labels *labels, uint32_t class)
{
    return label_text(labels, &labels->items[class]);
}

static int compare_texts(struct text a, struct text b)
{
    int order = memcmp(a.bytes, b.bytes, min_size(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* ---- The hash table ---- */

static uint32_t *slot_for(const struct labels *labels, struct text text)
{
    for (uint64_t hash = farout_text_hash(text);; hash++) {
        uint32_t *slot = &labels->slots[hash & (2 * labels->capacity - 1)];
        if (!*slot || compare_texts(farout_labels_text(labels, *slot - 1), text) == 0)
            return slot;
    }
}

static void fill_slots(struct labels *labels)
{
    memset(labels->slots, 0, 2 * sizeof *labels->slots * labels->capacity);
    for (uint32_t i = 0; i < labels->count; i++)
        *slot_for(labels, farout_labels_text(labels, i)) = i + 1;
}

static farout_status grow_table(struct labels *labels, farout_error *error)
{
    size_t capacity = max_size(2 * (size_t)labels->capacity, FIRST_CAPACITY);
    struct label *items;
    FAROUT_TRY(FAROUT_ALLOCATE(labels->job->budget, items, capacity, error));
    if (labels->items)
        memcpy(items, labels->items, labels->count * sizeof *items);
    farout_release(labels->items);
    farout_release(labels->slots);
    labels->items = items;
    labels->capacity = (uint32_t)capacity;
    FAROUT_TRY(FAROUT_ALLOCATE(labels->job->budget, labels->slots, 2 * capacity, error));
    fill_slots(labels);
    return FAROUT_OK;
}

static farout_status add_label(struct labels *labels, const struct table *table, int64_t row,
                               struct text text, farout_error *error)
{
    if (labels->count == MAX_CLASSES)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s, row %" PRId64 ": --label has more than the limit of %d classes",
                           farout_table_file(table, row), row, MAX_CLASSES);
    if (labels->count == labels->capacity)
        FAROUT_TRY(grow_table(labels, error));
    struct label *label = &labels->items[labels->count];
    *label = (struct label){labels->texts.length, text.length, NAN, labels->count};
    farout_cell_parse(text, NOTATION_PLAIN, &label->value);
    FAROUT_TRY(
        farout_buffer_append(&labels->texts, labels->job->budget, text.bytes, text.length, error));
    *slot_for(labels, text) = ++labels->count;
    return FAROUT_OK;
}

/* ---- The training table ---- */

/* Gives an empty text for a label that --na lists. The usual marks for gaps, such as None and NA,
 * are kept, because they may be the names of classes. */
static farout_status read_label(const struct labels *labels, struct table *table, int64_t row,
                                struct text *text, farout_error *error)
{
    FAROUT_TRY(
        farout_table_id(table, row, farout_table_label(table), &text->bytes, &text->length, error));
    *text = farout_text_trim(*text);
    if (farout_list_has(labels->job->format->na, *text))
        text->length = 0;
    return FAROUT_OK;
}

static bool is_gap_mark(struct text text)
{
    double value;
    return farout_cell_parse(text, NOTATION_PLAIN, &value) == CELL_MISSING;
}

static farout_status refuse_missing(const struct table *table, int64_t row, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s, row %" PRId64 ", column %s: the label is missing, and every training "
                       "row needs one",
                       farout_table_file(table, row), row,
                       farout_table_id_name(table, farout_table_label(table)));
}

/* A row that was left out is no training row, so its label is no class, and may be missing. */
static farout_status read_rows(struct labels *labels, struct table *table,
                               const struct mapped_array *kept, int64_t first, size_t count,
                               farout_error *error)
{
    uint32_t codes[ROWS_AT_ONCE] = {0};
    int64_t missing[ROWS_AT_ONCE];
    size_t missing_count = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t row = first + (int64_t)i;
        if (!row_is_kept(kept, row))
            continue;
        struct text text;
        FAROUT_TRY(read_label(labels, table, row, &text, error));
        if (text.length == 0 || (labels->numeric && is_gap_mark(text))) {
            if (!labels->drops_missing)
                return refuse_missing(table, row, error);
            missing[missing_count++] = row;
            continue;
        }
        uint32_t known = *slot_for(labels, text);
        codes[i] = known ? known - 1 : labels->count;
        if (!known)
            FAROUT_TRY(add_label(labels, table, row, text, error));
    }
    if (missing_count > 0)
        FAROUT_TRY(farout_table_drop_rows(table, missing, missing_count, error));
    return farout_spill_append(&labels->codes, codes, count * sizeof *codes, error);
}

static farout_status read_kept(struct labels *labels, struct table *table,
                               const struct mapped_array *kept, farout_error *error)
{
    struct monitor *monitor = labels->job->monitor;
    int64_t rows = farout_table_input_rows(table);
    farout_monitor_phase(monitor, "reading labels", "rows", rows);
    for (int64_t first = 0; first < rows; first += ROWS_AT_ONCE) {
        size_t count = min_size((size_t)(rows - first), ROWS_AT_ONCE);
        FAROUT_TRY(farout_monitor_check(monitor, error));
        FAROUT_TRY(read_rows(labels, table, kept, first, count, error));
        farout_mapped_array_evict(kept);
        farout_monitor_advance(monitor, (int64_t)count);
    }
    return FAROUT_OK;
}

/* Forgets whatever was read before. */
static farout_status read_all(struct labels *labels, struct table *table, farout_error *error)
{
    struct job *job = labels->job;
    labels->count = 0;
    labels->texts.length = 0;
    fill_slots(labels);
    farout_spill_end(&labels->codes);
    farout_spill_start(&labels->codes, job, farout_budget_limit(job->budget) / 16);

    struct mapped_array kept;
    farout_status status = farout_kept_rows_find(job, table, &kept, error);
    if (status == FAROUT_OK)
        status = read_kept(labels, table, &kept, error);
    farout_mapped_array_close(&kept);
    return status;
}

/* Sets `numeric`. If all other labels are numbers, a mark such as NA turns out to be a missing
 * label, and so they are read again. */
static farout_status detect_numeric(struct labels *labels, struct table *table, farout_error *error)
{
    bool numbers = false, marks = false;
    for (const struct label *label = labels->items + labels->count; label-- > labels->items;) {
        if (!isnan(label->value))
            numbers = true;
        else if (is_gap_mark(label_text(labels, label)))
            marks = true;
        else
            return FAROUT_OK;
    }
    labels->numeric = numbers;
    return numbers && marks ? read_all(labels, table, error) : FAROUT_OK;
}

static int compare_labels(const void *left, const void *right, void *context)
{
    const struct labels *labels = context;
    const struct label *a = left, *b = right;
    if (labels->numeric && a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return compare_texts(label_text(labels, a), label_text(labels, b));
}

static void notice_spellings(const struct labels *labels)
{
    for (uint32_t i = 1; labels->numeric && i < labels->count; i++) {
        if (labels->items[i - 1].value != labels->items[i].value)
            continue;
        farout_monitor_notice(labels->job->monitor,
                              "the labels '%s' and '%s' differ as text, so they are two classes",
                              farout_excerpt(farout_labels_text(labels, i - 1)).text,
                              farout_excerpt(farout_labels_text(labels, i)).text);
        return;
    }
}

static farout_status sort_labels(struct labels *labels, farout_error *error)
{
    qsort_r(labels->items, labels->count, sizeof *labels->items, compare_labels, labels);
    fill_slots(labels);
    notice_spellings(labels);
    labels->training_classes = labels->count;
    FAROUT_TRY(FAROUT_ALLOCATE(labels->job->budget, labels->classes, labels->count, error));
    for (uint32_t class = 0; class < labels->count; class ++)
        labels->classes[labels->items[class].code] = class;
    return FAROUT_OK;
}

farout_status farout_labels_read(struct job *job, struct table *table, bool drops_missing,
                                 struct labels **out, farout_error *error)
{
    struct labels *labels = *out = calloc(1, sizeof *labels);
    if (!labels)
        return FAROUT_FAIL_MEMORY(error);
    labels->job = job;
    labels->drops_missing = drops_missing;
    FAROUT_TRY(grow_table(labels, error));
    FAROUT_TRY(read_all(labels, table, error));
    FAROUT_TRY(detect_numeric(labels, table, error));
    return sort_labels(labels, error);
}

void farout_labels_free(struct labels *labels)
{
    if (!labels)
        return;
    farout_spill_end(&labels->codes);
    farout_release(labels->items);
    farout_release(labels->slots);
    farout_release(labels->texts.bytes);
    farout_release(labels->classes);
    free(labels);
}

int64_t farout_labels_spilled_bytes(const struct labels *labels)
{
    return labels->codes.file < 0 ? 0 : labels->codes.size;
}

farout_status farout_labels_of_row(const struct labels *labels, int64_t row, uint32_t *class,
                                   farout_error *error)
{
    uint32_t code;
    FAROUT_TRY(
        farout_spill_read(&labels->codes, row * (int64_t)sizeof code, &code, sizeof code, error));
    *class = labels->classes[code];
    return FAROUT_OK;
}

/* ---- Another table ---- */

static int compare_value(const void *value, const void *label)
{
    double a = *(const double *)value, b = ((const struct label *)label)->value;
    return (a > b) - (a < b);
}

/* Values from 2^53 on never match, because different whole numbers may round to the same one. */
static const struct label *find_by_value(const struct labels *labels, struct text text)
{
    double value;
    if (!labels->numeric || farout_cell_parse(text, NOTATION_PLAIN, &value) != CELL_NUMBER ||
        fabs(value) >= 0x1p53)
        return NULL;
    return bsearch(&value, labels->items, labels->training_classes, sizeof *labels->items,
                   compare_value);
}

farout_status farout_labels_actual(struct labels *labels, struct table *table, int64_t row,
                                   uint32_t *class, farout_error *error)
{
    struct text text;
    FAROUT_TRY(read_label(labels, table, row, &text, error));
    uint32_t known = *slot_for(labels, text);
    *class = known ? known - 1 : NO_CLASS;
    if (known || is_gap_mark(text))
        return FAROUT_OK;
    const struct label *equal = find_by_value(labels, text);
    *class = equal ? (uint32_t)(equal - labels->items) : labels->count;
    return equal ? FAROUT_OK : add_label(labels, table, row, text, error);
}
