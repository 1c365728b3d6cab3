/* Chooses the length of the prefix from a sample of the pairs, and encodes the rows'
 * projections. */
#include "device/cpu/int8/prefix.h"

#include "device/cpu/int8/cells.h"
#include "device/cpu/int8/components.h"
#include "device/cpu/int8/loops.h"

enum {
    MOST_DEPTH = 2048,
    MOST_COMPONENTS = 512,
    ROWS_PER_COLUMN = 8,    /* with fewer, the working space would be much of the block's */
    QUERIES_PER_COLUMN = 8, /* fewer would not repay projecting the rows */
    SAMPLE_PER_COLUMN = 16,
    TRIAL_ROWS = 256,
    PLACES_PER_TASK = 1024
};

#define LEAST_SAVING 0.15

/* One thread makes the axes orthonormal, in a time that grows as the square of their count. With
 * this many pairs, that is at most about an eighth of what all the threads take for the search. */
static bool repays_axes(const struct int8_cpu *cpu, size_t count)
{
    const struct device *base = &cpu->base;
    double speed = (double)(cpu->kernels->lone_pair_cost * base->job->threads);
    double pairs = base->table_rows * base->expected_queries / (base->will_join ? 2 : 1);
    return pairs >= (double)(count * count) * speed / 4;
}

void farout_int8_lay_out_prefix(struct int8_cpu *cpu, struct arena *arena, size_t rows)
{
    struct components *components = &cpu->components;
    size_t depth = cpu->depth, probes = cpu->base.will_join ? 0 : cpu->batch_capacity;
    *components = (struct components){0};
    size_t count = min_size(depth * 2 / 3 / DEPTH_STEP * DEPTH_STEP, MOST_COMPONENTS);
    if (count == 0 || depth > MOST_DEPTH || rows < ROWS_PER_COLUMN * depth ||
        !repays_axes(cpu, count) ||
        cpu->base.expected_queries < (double)(QUERIES_PER_COLUMN * depth))
        return;
    components->count = count;
    components->sample_rows =
        clamp_size(rows / 8, max_size(count, TRIAL_ROWS), SAMPLE_PER_COLUMN * depth);
    ARENA_TAKE(arena, components->sample, components->sample_rows * depth);
    ARENA_TAKE(arena, components->moments, depth * depth);
    ARENA_TAKE(arena, components->vectors, depth * components->count);
    ARENA_TAKE(arena, components->axes, depth * components->count);
    ARENA_TAKE(arena, components->probe_codes, probes * count);
    ARENA_TAKE(arena, components->probe_rows, probes);
}

/* Projects the scratch's PRODUCT_ROWS points on the first `count` axes. */
static void project_points(const struct int8_cpu *cpu, size_t count,
                           const struct int8_scratch *scratch, float *projections)
{
    struct matrix_product product = {
        scratch->point, cpu->depth, 1, cpu->components.axes, cpu->base.columns, count, projections};
    cpu->kernels->product(&product, PRODUCT_ROWS);
}

/* The same for the rows at PRODUCT_ROWS places. */
static void project(const struct int8_cpu *cpu, const size_t *places, size_t count,
                    struct int8_scratch *scratch, float *projections)
{
    for (size_t i = 0; i < PRODUCT_ROWS; i++)
        make_point(cpu, cpu->positions[places[i]], scratch, scratch->point + i * cpu->depth);
    project_points(cpu, count, scratch, projections);
}

static float pair_limit(const struct int8_search *search, size_t a, size_t b)
{
    return search->goal->bounded
               ? int8_limit(int8_outer(&search->cpu->units, search->goal->bound), INT8_MAYBE)
               : fmaxf(probe_limit(search, a), probe_limit(search, b));
}

/* Adds 1 to `passing` at each number of steps of depth with which the pair passes the limit. */
static void count_passes(const float *a, const float *b, size_t count, float limit, size_t *passing)
{
    float square = 0;
    for (size_t first = 0; first < count; first += DEPTH_STEP) {
        for (size_t j = first; j < first + DEPTH_STEP; j++)
            square += (a[j] - b[j]) * (a[j] - b[j]);
        if (square / 2 > limit)
            return;
        passing[first / DEPTH_STEP]++;
    }
}

/* Leaving out the rounding errors about makes up for the bounds, which will still fall a little. */
static size_t choose_depth(const struct int8_search *search)
{
    const struct int8_cpu *cpu = search->cpu;
    size_t count = cpu->components.count, places[TRIAL_ROWS],
           passing[MOST_COMPONENTS / DEPTH_STEP] = {0};
    float *projections = cpu->components.sample;
    for (size_t i = 0; i < TRIAL_ROWS; i++)
        places[i] = sample_member(cpu->base.block_rows, TRIAL_ROWS, i, 1);
    for (size_t i = 0; i < TRIAL_ROWS; i += PRODUCT_ROWS)
        project(cpu, places + i, count, cpu->scratch, projections + i * count);
    for (size_t a = 0; a < TRIAL_ROWS; a++)
        for (size_t b = 0; b < a; b++)
            count_passes(projections + a * count, projections + b * count, count,
                         pair_limit(search, places[a], places[b]), passing);

    size_t best = cpu->depth;
    double least = (1 - LEAST_SAVING) * (double)cpu->depth,
           pairs = TRIAL_ROWS * (TRIAL_ROWS - 1) / 2.0;
    for (size_t depth = DEPTH_STEP, step = 0; depth <= count; depth += DEPTH_STEP, step++) {
        double cost =
            (double)depth + (double)passing[step] / pairs * (double)cpu->kernels->lone_pair_cost;
        if (cost < least) {
            least = cost;
            best = depth;
        }
    }
    return best;
}

static struct int8_row encode_projection(const struct int8_cpu *cpu, const float *projection,
                                         struct int8_row whole, int8_t *codes)
{
    struct int8_row row = cpu->kernels->encode(projection, cpu->panels.depth, codes);
    row.error = int8_projected_error(row, whole, cpu->base.columns, cpu->panels.depth);
    return row;
}

static void encode_projections(void *context, size_t first, size_t end,
                               struct int8_scratch *scratch)
{
    const struct int8_cpu *cpu = context;
    size_t depth = cpu->panels.depth;
    for (; first < end; first += PRODUCT_ROWS) {
        size_t places[PRODUCT_ROWS];
        float projections[PRODUCT_ROWS * MOST_COMPONENTS];
        for (size_t i = 0; i < PRODUCT_ROWS; i++)
            places[i] = min_size(first + i, end - 1);
        project(cpu, places, depth, scratch, projections);
        for (size_t i = 0; i < PRODUCT_ROWS; i++) {
            int8_t *codes = scratch->tile.codes;
            struct int8_row row = encode_projection(cpu, projections + i * depth,
                                                    cpu->rows[cpu->positions[places[i]]], codes);
            farout_int8_put_row(&cpu->panels, places[i], codes, row);
        }
    }
}

void farout_int8_shorten_probes(const struct int8_search *search, size_t first, size_t end,
                                struct int8_scratch *scratch)
{
    const struct int8_cpu *cpu = search->cpu;
    const struct components *components = &cpu->components;
    size_t depth = cpu->panels.depth;
    for (; first < end; first += PRODUCT_ROWS) {
        float projections[PRODUCT_ROWS * MOST_COMPONENTS];
        for (size_t i = 0; i < PRODUCT_ROWS; i++)
            cpu->kernels->point(query_values(&search->probes.records, min_size(first + i, end - 1)),
                                FAROUT_FLOAT64, cpu->frame, cpu->base.columns,
                                scratch->point + i * cpu->depth);
        project_points(cpu, depth, scratch, projections);
        for (size_t i = 0, probe = first; i < PRODUCT_ROWS && probe < end; i++, probe++)
            components->probe_rows[probe] =
                encode_projection(cpu, projections + i * depth, search->probes.each[probe].row,
                                  components->probe_codes + probe * depth);
    }
}

static farout_status choose_axes(const struct int8_search *search, farout_error *error)
{
    struct int8_cpu *cpu = search->cpu;
    FAROUT_TRY(farout_int8_find_components(cpu, error));
    size_t depth = choose_depth(search);
    bool usable = false;
    if (depth < cpu->depth)
        FAROUT_TRY(farout_int8_mix_components(cpu, depth, &usable, error));
    cpu->components.depth = usable ? depth : cpu->depth;
    if (usable)
        snprintf(cpu->base.name, sizeof cpu->base.name, "cpu (%s, int8, %zu components)",
                 cpu->kernels->name, depth);
    return FAROUT_OK;
}

farout_status farout_int8_shorten(const struct int8_search *search, farout_error *error)
{
    struct int8_cpu *cpu = search->cpu;
    const struct components *components = &cpu->components;
    if (components->count > 0 && components->depth == 0 && cpu->base.block_rows >= TRIAL_ROWS)
        FAROUT_TRY(choose_axes(search, error));
    if (components->depth == 0 || components->depth == cpu->panels.depth)
        return FAROUT_OK;
    cpu->panels.depth = components->depth;
    return farout_int8_for_ranges(cpu, cpu->base.block_rows, PLACES_PER_TASK, encode_projections,
                                  cpu, error);
}
