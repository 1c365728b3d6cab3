/* Spherical k-means on the codes. Wide points are all about as far from the frame's centre, so a
 * cell goes by direction. A mean would lie close to that centre, and attract most of the rows. */
#include "device/cpu/int8/cells.h"

#include "device/cpu/int8/loops.h"

enum { ITERATIONS = 3, ROWS_PER_TASK = 768, ROUTE_BUCKETS = 256 };

size_t farout_int8_cell_count(const struct int8_cpu *cpu, size_t rows)
{
    if (cpu->base.bounded)
        return 1;
    size_t count = min_size((size_t)sqrt((double)rows), rows / (4 * (size_t)PANEL_ROWS));
    return count < PANEL_ROWS ? max_size(count, 1)
                              : min_size(count / PANEL_ROWS * PANEL_ROWS, MOST_CELLS);
}

void farout_int8_put_row(const struct panels *panels, size_t place, const int8_t *codes,
                         struct int8_row row)
{
    size_t depth = panels->depth;
    uint8_t *to = panel_codes(panels, place);
    for (size_t j = 0; codes && j < depth; j += 4) {
        uint32_t four;
        memcpy(&four, codes + j, sizeof four);
        four ^= CODE_BIAS * 0x01010101U;
        memcpy(to + j * STRIP_ROWS, &four, sizeof four);
    }
    panels->rows[place] = row;
    panels->steps[place] = row.step;
    panels->maybe_terms[place] = codes ? int8_term(row, INT8_MAYBE) : NAN;
    panels->surely_terms[place] = codes ? int8_term(row, INT8_SURELY) : NAN;
}

static void encode_rows(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    struct int8_cpu *cpu = context;
    for (size_t position = first; position < end; position++) {
        if (cpu->base.divides)
            cpu->lengths[position] =
                cpu->kernels->length(row_values(cpu, position), cpu->base.columns);
        make_point(cpu, position, scratch, scratch->point);
        cpu->rows[position] =
            cpu->kernels->encode(scratch->point, cpu->depth, cpu->codes + position * cpu->depth);
    }
}

/* ---- Nearest centres ---- */

static size_t key_stride(const struct int8_cpu *cpu)
{
    return round_up(cpu->cell_count, PANEL_ROWS);
}

/* Fills the scratch's keys for the queries of its tile. */
static void compare_with_centres(const struct int8_cpu *cpu, struct int8_scratch *scratch)
{
    for (size_t cell = 0; cell < cpu->cell_count; cell += PANEL_ROWS) {
        struct panel panel = panel_at(&cpu->centres, cell / PANEL_ROWS, INT8_SURELY);
        cpu->kernels->multiply(&scratch->tile, panel.codes);
        cpu->kernels->keys(&scratch->tile, &panel, (int32_t)cell, scratch->keys + cell,
                           key_stride(cpu));
    }
}

/* An even sample of the block's positions, or all of them. */
struct sample {
    struct int8_cpu *cpu;
    size_t positions, count;
};

static size_t sampled(const struct sample *sample, size_t index)
{
    return sample->count == sample->positions
               ? index
               : sample_member(sample->positions, sample->count, index, 0);
}

/* Gives a query the length of a centre, so that their gap depends on their angle alone. */
static void set_direction(struct int8_tile *tile, size_t index, const int8_t *codes,
                          struct int8_row row)
{
    row.step = 1 / sqrtf((float)row.square + 1);
    row.error = 1.0F / 64; /* which keeps the gap positive */
    tile_set(tile, index, codes, row, INT8_SURELY);
}

static void label_rows(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    const struct sample *sample = context;
    const struct int8_cpu *cpu = sample->cpu;
    struct int8_tile *tile = &scratch->tile;
    for (; first < end; first += tile->count) {
        size_t positions[MOST_TILE_QUERIES] = {0};
        tile->count = min_size(cpu->kernels->tile_queries, end - first);
        for (size_t i = 0; i < tile->count; i++) {
            positions[i] = sampled(sample, first + i);
            set_direction(tile, i, cpu->codes + positions[i] * cpu->depth, cpu->rows[positions[i]]);
        }
        compare_with_centres(cpu, scratch);
        for (size_t i = 0; i < tile->count; i++) {
            int32_t key =
                cpu->kernels->least_key(scratch->keys + i * key_stride(cpu), cpu->cell_count);
            cpu->labels[positions[i]] =
                cpu->block.rows[positions[i]] == NO_ROW ? NO_CELL : (uint16_t)(key % MOST_CELLS);
        }
    }
}

/* ---- Training ---- */

static void add_to_centre(const struct int8_cpu *cpu, size_t cell, size_t position)
{
    const int8_t *codes = cpu->codes + position * cpu->depth;
    float *restrict sums = cpu->centre_sums + cell * cpu->depth;
    float weight = 1 / sqrtf((float)cpu->rows[position].square + 1);
    for (size_t j = 0, depth = cpu->depth; j < depth; j++)
        sums[j] += weight * (float)codes[j];
}

/* Makes the centres of cells [first, end) from the sample's labels. Each also counts one row of its
 * own, which is all that it has at first, or if no row chose it. */
static void move_centres(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    const struct sample *sample = context;
    const struct int8_cpu *cpu = sample->cpu;
    memset(cpu->centre_sums + first * cpu->depth, 0, (end - first) * cpu->depth * sizeof(float));
    for (size_t i = 0; i < sample->count; i++) {
        size_t position = sampled(sample, i), cell = cpu->labels[position];
        if (cell >= first && cell < end)
            add_to_centre(cpu, cell, position);
    }
    for (size_t cell = first; cell < end; cell++) {
        add_to_centre(cpu, cell, sample_member(sample->positions, cpu->cell_count, cell, 1));
        int8_t *codes = scratch->tile.codes;
        struct int8_row row =
            cpu->kernels->encode(cpu->centre_sums + cell * cpu->depth, cpu->depth, codes);
        row.step = 1 / sqrtf((float)row.square + 1);
        row.error = 0;
        farout_int8_put_row(&cpu->centres, cell, codes, row);
    }
}

static farout_status train(struct int8_cpu *cpu, size_t positions, farout_error *error)
{
    size_t cells = cpu->cell_count, grain = divide_up(cells, cpu->base.job->threads);
    struct sample sample = {cpu, positions, 0};
    FAROUT_TRY(farout_int8_for_ranges(cpu, cells, grain, move_centres, &sample, error));
    sample.count = min_size(positions, SAMPLE_PER_CELL * cells);
    for (size_t i = 0; i < ITERATIONS; i++) {
        FAROUT_TRY(farout_int8_for_ranges(cpu, sample.count, ROWS_PER_TASK / 4, label_rows, &sample,
                                          error));
        FAROUT_TRY(farout_int8_for_ranges(cpu, cells, grain, move_centres, &sample, error));
    }
    return FAROUT_OK;
}

/* ---- Placing the rows ---- */

static void sort_by_cell(struct int8_cpu *cpu, size_t positions)
{
    uint32_t *next = cpu->cell_counts;
    memset(next, 0, cpu->cell_count * sizeof *next);
    for (size_t position = 0; position < positions; position++)
        if (cpu->labels[position] != NO_CELL)
            next[cpu->labels[position]]++;
    for (size_t cell = 0, place = 0; cell < cpu->cell_count; cell++) {
        size_t count = next[cell];
        next[cell] = (uint32_t)place;
        place += cpu->base.will_join ? count : round_up(count, PANEL_ROWS);
        cpu->first_panels[cell + 1] = (uint32_t)divide_up(place, PANEL_ROWS);
    }
    memset(cpu->positions, 0xff, place_count(cpu) * sizeof *cpu->positions);
    for (size_t position = 0; position < positions; position++)
        if (cpu->labels[position] != NO_CELL)
            cpu->positions[next[cpu->labels[position]]++] = (uint32_t)position;

    size_t rows = 0;
    for (size_t place = 0; place < place_count(cpu); place++)
        if (cpu->positions[place] != NO_POSITION)
            cpu->suspects[rows++] = cpu->positions[place];
    cpu->base.block_rows = cpu->base.suspects = rows;
    memset(cpu->cleared, 0, positions * sizeof *cpu->cleared);
    cpu->screened = false;
}

static void fill_panels(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    (void)scratch;
    enum { AHEAD = 4 };
    const struct int8_cpu *cpu = context;
    for (size_t place = first; place < end; place++) {
        size_t position = cpu->positions[place],
               later = cpu->positions[min_size(place + AHEAD, end - 1)];
        if (later != NO_POSITION) {
            prefetch_bytes(cpu->codes + later * cpu->depth, cpu->depth);
            __builtin_prefetch(&cpu->rows[later]);
        }
        if (position == NO_POSITION)
            farout_int8_put_row(&cpu->panels, place, NULL, (struct int8_row){0});
        else
            farout_int8_put_row(&cpu->panels, place, cpu->codes + position * cpu->depth,
                                cpu->rows[position]);
    }
}

farout_status farout_int8_make_cells(struct int8_cpu *cpu, size_t count, farout_error *error)
{
    /* A task takes several huge pages of codes, so that no thread waits for another's page
     * fault. */
    size_t grain = clamp_size(count / (4 * cpu->base.job->threads), ROWS_PER_TASK,
                              4 * MIB / cpu->depth + ROWS_PER_TASK);
    grain = round_up(grain, PANEL_ROWS);
    cpu->cell_count = farout_int8_cell_count(cpu, count);
    cpu->panels.depth = cpu->depth;
    FAROUT_TRY(farout_int8_for_ranges(cpu, count, grain, encode_rows, cpu, error));
    FAROUT_TRY(train(cpu, count, error));
    struct sample all = {cpu, count, count};
    FAROUT_TRY(farout_int8_for_ranges(cpu, count, ROWS_PER_TASK, label_rows, &all, error));
    sort_by_cell(cpu, count);
    return farout_int8_for_ranges(cpu, place_count(cpu), grain, fill_panels, cpu, error);
}

/* ---- Routes ---- */

/* A counting sort, which orders the cells well enough. */
static void sort_cells(const struct int8_cpu *cpu, int32_t *keys, uint16_t *route)
{
    size_t cells = cpu->cell_count;
    int32_t least = cpu->kernels->least_key(keys, cells), most = least;
    for (size_t cell = 0; cell < cells; cell++)
        most = keys[cell] > most ? keys[cell] : most;
    int shift = 0;
    while ((most - least) >> shift >= ROUTE_BUCKETS)
        shift++;
    uint16_t starts[ROUTE_BUCKETS + 1] = {0};
    for (size_t cell = 0; cell < cells; cell++) {
        keys[cell] = (keys[cell] - least) >> shift;
        starts[keys[cell] + 1]++;
    }
    for (size_t bucket = 1; bucket < ROUTE_BUCKETS; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (size_t cell = 0; cell < cells; cell++)
        route[starts[keys[cell]]++] = (uint16_t)cell;
}

void farout_int8_plan_routes(const struct int8_cpu *cpu, size_t first, size_t end,
                             struct int8_scratch *scratch)
{
    struct int8_tile *tile = &scratch->tile;
    for (; first < end; first += tile->count) {
        const struct probe *probes = cpu->probes.each + first;
        tile->count = min_size(cpu->kernels->tile_queries, end - first);
        for (size_t i = 0; i < tile->count; i++)
            set_direction(tile, i, probes[i].codes, probes[i].row);
        compare_with_centres(cpu, scratch);
        for (size_t i = 0; i < tile->count; i++)
            sort_cells(cpu, scratch->keys + i * key_stride(cpu),
                       cpu->routes + (first + i) * cpu->cell_count);
    }
}
