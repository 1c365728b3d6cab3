/* The regions are the leaves of a k-means tree of two levels. It is trained on a stream of sampled
 * rows, each folded into a few coordinates, so its memory is the same for any table. A poor tree,
 * as for values beyond float32, costs only speed. */
#include "table/store/regions.h"

#include "base/numbers.h"
#include "table/scan.h"

#include <math.h>

enum {
    BRANCHES = 32,
    REGIONS = BRANCHES * BRANCHES,
    NO_REGION = REGIONS,
    COORDINATES = 32,
    RUN_ROWS = 16, /* a sample is made of runs, which cost one read each */
    ROOT_RUNS = 1024,
    BRANCH_RUNS = 4096,
    ROWS_AT_ONCE = 1024
};

struct node {
    float centres[COORDINATES][BRANCHES];
    float members[BRANCHES];
    size_t count;
};

struct tree {
    struct node root, branches[BRANCHES];
    double origin[COORDINATES]; /* a sampled row, so that no offset is lost to float32 */
    size_t coordinates;
};

struct regions {
    struct table *table;
    struct tree *tree;
    struct spill_buffer of_rows; /* a uint16_t for each position */
    atomic_llong next[REGIONS];  /* first each region's size, and then its next free place */
};

/* ---- The tree ---- */

/* Columns beyond the first few are added in with random signs, which roughly keeps distances. Each
 * category adds a step along a coordinate that its key selects. */
static void fold(const struct table *table, const double *row, double sums[COORDINATES])
{
    const struct scaling *scaling = &table->scaling;
    memset(sums, 0, COORDINATES * sizeof *sums);
    for (size_t j = 0; j < table->categorical_count; j++)
        sums[random_bits(double_bits(row[j]) + j) % COORDINATES] += M_SQRT1_2;
    for (size_t j = table->categorical_count; j < table->used_count; j++) {
        double value = scaling->kind == SCALE_NONE ? row[j] : standardised(scaling, j, row[j]);
        value = scaling->clip > 0 ? clipped(value, scaling->clip) : value;
        sums[j % COORDINATES] += j >= COORDINATES && random_bits(j) % 2 ? -value : value;
    }
}

static void locate(const struct regions *regions, const double *row, float point[COORDINATES])
{
    double sums[COORDINATES];
    fold(regions->table, row, sums);
    for (size_t j = 0; j < COORDINATES; j++)
        point[j] = (float)(sums[j] - regions->tree->origin[j]);
}

static size_t nearest_centre(const struct node *node, const float *point, size_t coordinates)
{
    float squares[BRANCHES] = {0};
    for (size_t j = 0; j < coordinates; j++) {
        for (size_t c = 0; c < BRANCHES; c++) {
            float difference = point[j] - node->centres[j][c];
            squares[c] += difference * difference;
        }
    }
    size_t nearest = 0;
    for (size_t c = 1; c < node->count; c++)
        nearest = squares[c] < squares[nearest] ? c : nearest;
    return nearest;
}

/* Each centre is the mean of the points that have been nearest to it. Only the first row of a run
 * starts a new one, since the rows of a sorted table are much like their neighbours. */
static void learn(struct node *node, const float *point, size_t coordinates, bool may_start)
{
    if (node->count < BRANCHES && !may_start)
        return;
    size_t c = node->count < BRANCHES ? node->count++ : nearest_centre(node, point, coordinates);
    node->members[c]++;
    for (size_t j = 0; j < coordinates; j++)
        node->centres[j][c] += (point[j] - node->centres[j][c]) / node->members[c];
}

static void learn_row(const struct regions *regions, const double *row, size_t run, bool first)
{
    struct tree *tree = regions->tree;
    struct node *node = &tree->root;
    if (node->count == 0)
        fold(regions->table, row, tree->origin);
    float point[COORDINATES];
    locate(regions, row, point);
    if (run >= ROOT_RUNS)
        node = &tree->branches[nearest_centre(node, point, tree->coordinates)];
    learn(node, point, tree->coordinates, first);
}

/* `values` has room for `most` rows. */
static farout_status learn_run(const struct regions *regions, size_t run, double *values,
                               size_t most, farout_error *error)
{
    struct table *table = regions->table;
    size_t width = table->used_count;
    size_t first = random_bits(run) % (size_t)(table->shape.positions - RUN_ROWS + 1);
    struct target target = used_target(table, values, FAROUT_FLOAT64);
    for (size_t done = 0, count; done < RUN_ROWS; done += count) {
        int64_t rows[RUN_ROWS];
        count = min_size(RUN_ROWS - done, most);
        FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
        FAROUT_TRY(
            farout_table_gather(table, 0, (int64_t)(first + done), count, target, rows, error));
        for (size_t i = 0; i < count; i++)
            if (rows[i] != NO_ROW)
                learn_row(regions, values + i * width, run, done + i == 0);
    }
    farout_monitor_advance(table->job->monitor, RUN_ROWS);
    return FAROUT_OK;
}

static farout_status train(const struct regions *regions, farout_error *error)
{
    const struct table *table = regions->table;
    struct job *job = table->job;
    size_t width = table->used_count, runs = ROOT_RUNS + BRANCH_RUNS;
    size_t most =
        clamp_size(farout_budget_limit(job->budget) / 8 / sizeof(double) / width, 1, RUN_ROWS);
    regions->tree->coordinates =
        table->categorical_count > 0 ? COORDINATES : min_size(width, COORDINATES);
    double *values;
    farout_status status = FAROUT_ALLOCATE(job->budget, values, most * width, error);
    farout_monitor_phase(job->monitor, "sampling rows", "rows", (int64_t)runs * RUN_ROWS);
    for (size_t run = 0; run < runs && status == FAROUT_OK; run++)
        status = learn_run(regions, run, values, most, error);
    farout_release(values);
    return status;
}

/* ---- The order ---- */

static uint16_t region_of(const struct regions *regions, const double *row)
{
    const struct tree *tree = regions->tree;
    float point[COORDINATES];
    locate(regions, row, point);
    size_t branch = nearest_centre(&tree->root, point, tree->coordinates);
    return (uint16_t)(branch * BRANCHES +
                      nearest_centre(&tree->branches[branch], point, tree->coordinates));
}

static farout_status assign(void *context, const struct block *block, farout_error *error)
{
    struct regions *regions = context;
    uint16_t found[CHUNK_ROWS];
    for (size_t i = 0; i < block->count; i++) {
        const double *row = block->values + i * regions->table->used_count;
        found[i] = block->rows[i] == NO_ROW ? NO_REGION : region_of(regions, row);
        if (found[i] != NO_REGION)
            atomic_fetch_add_explicit(&regions->next[found[i]], 1, memory_order_relaxed);
    }
    return farout_spill_write(&regions->of_rows, block->first * (int64_t)sizeof *found, found,
                              block->count * sizeof *found, error);
}

farout_status farout_regions_find(struct table *table, struct regions **out, farout_error *error)
{
    struct job *job = table->job;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, *out, 1, error));
    struct regions *regions = *out;
    regions->table = table;
    farout_spill_start(&regions->of_rows, job, farout_budget_limit(job->budget) / 32);
    int64_t offset, place = 0;
    FAROUT_TRY(farout_spill_reserve(
        &regions->of_rows, (size_t)table->shape.positions * sizeof(uint16_t), &offset, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, regions->tree, 1, error));
    FAROUT_TRY(train(regions, error));

    struct visitor visitor = {.phase = "finding regions", .context = regions, .visit = assign};
    FAROUT_TRY(farout_scan(table, &visitor, error));
    for (size_t region = 0; region < REGIONS; region++)
        place += atomic_exchange(&regions->next[region], place);
    farout_release(regions->tree);
    regions->tree = NULL;
    return FAROUT_OK;
}

void farout_regions_free(struct regions *regions)
{
    if (!regions)
        return;
    farout_spill_end(&regions->of_rows);
    farout_release(regions->tree);
    farout_release(regions);
}

farout_status farout_regions_place(struct regions *regions, int64_t first, size_t count,
                                   int64_t *places, farout_error *error)
{
    uint16_t found[ROWS_AT_ONCE];
    for (size_t done = 0, piece; done < count; done += piece, first += (int64_t)piece) {
        piece = min_size(count - done, ROWS_AT_ONCE);
        FAROUT_TRY(farout_spill_read(&regions->of_rows, first * (int64_t)sizeof *found, found,
                                     piece * sizeof *found, error));
        for (size_t i = 0; i < piece; i++)
            places[done + i] = found[i] == NO_REGION ? NO_ROW : regions->next[found[i]]++;
    }
    return FAROUT_OK;
}
