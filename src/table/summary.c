/* Counts, ranges, means and deviations in one pass.
 *
 * Values are summed in leaves of LEAF_ROWS positions, relative to the leaf's first value, so a
 * large offset cancels before anything is squared. Leaves are merged into their stretch and
 * stretches into the total, always in order of position. */
#include "base/numbers.h"
#include "table/scan.h"
#include "table/statistics.h"

#include <float.h>
#include <math.h>

enum { LEAF_ROWS = 64, STRETCHES_PER_THREAD = 16 };

/* Between these, the square of any difference and a sum of 2^63 of them are normal numbers. */
#define LARGEST_PLAIN 0x1p400
#define SMALLEST_PLAIN 0x1p-400

struct moments {
    double count;
    double origin, sum; /* the sum of x - origin */
    double squares;     /* the sum of (x - mean)^2 */
    double min, max;
};

/* A worker's open leaf: an array of each of these, so that the loop over columns vectorises. */
enum { COUNT, ORIGIN, SUM, SQUARES, MIN, MAX, LEAF_FIELDS };

struct pass {
    size_t width, wave, leaf_size;
    int64_t positions;
    double *prescales;
    double *leaves;
    struct moments *stretches, *totals;
};

static void merge(struct moments *into, const struct moments *more)
{
    if (more->count == 0)
        return;
    if (into->count == 0) {
        *into = *more;
        return;
    }
    double shift = more->origin - into->origin, count = into->count + more->count;
    double between = shift + (more->sum / more->count - into->sum / into->count);
    into->squares += more->squares + between * between * (into->count * more->count / count);
    into->sum += more->sum + shift * more->count;
    into->count = count;
    into->min = more->min < into->min ? more->min : into->min;
    into->max = more->max > into->max ? more->max : into->max;
}

static void open_leaf(double *leaf, size_t width)
{
    memset(leaf, 0, MIN * width * sizeof *leaf);
    for (size_t j = 0; j < width; j++) {
        leaf[MIN * width + j] = INFINITY;
        leaf[MAX * width + j] = -INFINITY;
    }
}

/* Gives each column that has none yet its first value as origin. Returns whether all have one. */
static bool find_origins(double *leaf, const double *row, const double *prescales, size_t width)
{
    bool all = true;
    for (size_t j = 0; j < width; j++) {
        if (leaf[COUNT * width + j] > 0)
            continue;
        if (isfinite(row[j]))
            leaf[ORIGIN * width + j] = row[j] * prescales[j];
        else
            all = false;
    }
    return all;
}

static __attribute__((noinline)) void
add_row(const double *restrict row, const double *restrict prescales, const double *restrict origin,
        double *restrict count, double *restrict sum, double *restrict squares,
        double *restrict min, double *restrict max, size_t width)
{
    for (size_t j = 0; j < width; j++) {
        double x = row[j] + (row[j] - row[j]); /* NaN for any gap */
        double offset = x * prescales[j] - origin[j];
        double present = x == x ? 1 : 0;
        offset = x == x ? offset : 0;
        count[j] += present;
        sum[j] += offset;
        squares[j] += offset * offset;
        min[j] = x < min[j] ? x : min[j];
        max[j] = x > max[j] ? x : max[j];
    }
}

static void close_leaf(const double *leaf, size_t width, struct moments *stretch)
{
    for (size_t j = 0; j < width; j++) {
        const double *field = leaf + j;
        struct moments moments = {field[COUNT * width], field[ORIGIN * width],
                                  field[SUM * width],   field[SQUARES * width],
                                  field[MIN * width],   field[MAX * width]};
        moments.squares -= moments.count > 0 ? moments.sum * moments.sum / moments.count : 0;
        merge(&stretch[j], &moments);
    }
}

static farout_status visit(void *context, const struct block *block, farout_error *error)
{
    (void)error;
    const struct pass *pass = context;
    size_t width = pass->width;
    double *leaf = pass->leaves + block->worker * pass->leaf_size;
    bool anchored = false;
    for (size_t i = 0; i < block->count; i++) {
        const double *row = block->values + i * width;
        int64_t position = block->first + (int64_t)i;
        if (position % LEAF_ROWS == 0) {
            open_leaf(leaf, width);
            anchored = false;
        }
        anchored = anchored || find_origins(leaf, row, pass->prescales, width);
        add_row(row, pass->prescales, leaf + ORIGIN * width, leaf + COUNT * width,
                leaf + SUM * width, leaf + SQUARES * width, leaf + MIN * width, leaf + MAX * width,
                width);
        if ((position + 1) % LEAF_ROWS == 0 || position + 1 == pass->positions)
            close_leaf(leaf, width, pass->stretches + block->stretch % pass->wave * width);
    }
    return FAROUT_OK;
}

static void settle(void *context, size_t stretches)
{
    const struct pass *pass = context;
    for (size_t i = 0; i < stretches; i++)
        for (size_t j = 0; j < pass->width; j++)
            merge(&pass->totals[j], &pass->stretches[i * pass->width + j]);
    memset(pass->stretches, 0, stretches * pass->width * sizeof *pass->stretches);
}

static double prescale_for(const struct moments *total)
{
    double largest = fmax(fabs(total->min), fabs(total->max));
    if (largest == 0 || (largest >= SMALLEST_PLAIN && largest <= LARGEST_PLAIN))
        return 1;
    return ldexp(1, (int)fmin(fmax(-ilogb(largest), DBL_MIN_EXP), DBL_MAX_EXP - 1));
}

static farout_status run(struct table *table, struct pass *pass, bool need_moments,
                         struct summary *summaries, farout_error *error)
{
    struct visitor visitor = {"measuring columns", pass, visit, settle, pass->wave};
    for (size_t j = 0; j < pass->width; j++)
        pass->prescales[j] = 1;
    FAROUT_TRY(farout_scan(table, &visitor, error));

    bool extreme = false;
    for (size_t j = 0; j < pass->width; j++) {
        pass->prescales[j] = prescale_for(&pass->totals[j]);
        extreme |= pass->prescales[j] != 1 && j >= table->categorical_count;
    }
    bool again = extreme && need_moments;
    if (again) {
        memset(pass->totals, 0, pass->width * sizeof *pass->totals);
        FAROUT_TRY(farout_scan(table, &visitor, error));
    }
    for (size_t j = 0; j < pass->width; j++) {
        const struct moments *total = &pass->totals[j];
        struct summary *summary = &summaries[j];
        *summary = (struct summary){(int64_t)total->count, NAN, NAN, pass->prescales[j], NAN, NAN};
        if (total->count == 0)
            continue;
        summary->min = total->min;
        summary->max = total->max;
        if (again || summary->prescale == 1) {
            summary->mean = total->origin + total->sum / total->count;
            summary->deviation = sqrt(fmax(total->squares, 0) / total->count);
        }
    }
    return FAROUT_OK;
}

farout_status farout_summarise(struct table *table, bool need_moments, struct summary *summaries,
                               farout_error *error)
{
    struct budget *budget = table->job->budget;
    size_t width = table->used_count, threads = table->job->threads;
    size_t stretches = divide_up((size_t)table->source.positions, STRETCH_ROWS);
    size_t room = farout_budget_limit(budget) / 8 / (width * sizeof(struct moments));
    struct pass pass = {
        .width = width,
        .wave = clamp_size(room, 1, min_size(stretches, STRETCHES_PER_THREAD * threads)),
        .leaf_size = round_up(LEAF_FIELDS * width, 16), /* no two share a cache line */
        .positions = table->source.positions};

    farout_status status = FAROUT_ALLOCATE(budget, pass.prescales, width, error);
    if (status == FAROUT_OK)
        status = FAROUT_ALLOCATE(budget, pass.leaves, threads * pass.leaf_size, error);
    if (status == FAROUT_OK)
        status = FAROUT_ALLOCATE(budget, pass.stretches, pass.wave * width, error);
    if (status == FAROUT_OK)
        status = FAROUT_ALLOCATE(budget, pass.totals, width, error);
    if (status == FAROUT_OK)
        status = run(table, &pass, need_moments, summaries, error);
    farout_release(pass.prescales);
    farout_release(pass.leaves);
    farout_release(pass.stretches);
    farout_release(pass.totals);
    return status;
}
