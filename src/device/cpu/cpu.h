/* The state of the CPU back end, and the steps that its files share.
 *
 * A route has an entry for each cell group: one cell in a small block, and a run of nearby cells
 * in a large one, which keeps a route to a few thousand entries. The cell groups are cut into at
 * most SEGMENTS segments of consecutive ones, which a query group can skip whole. */
#ifndef FAROUT_DEVICE_CPU_CPU_H
#define FAROUT_DEVICE_CPU_CPU_H

#include "device/back_end.h"
#include "device/cpu/kernels.h"
#include "metric/cutoff.h"

#include <stdatomic.h>

enum {
    /* The cell sizes that splitting aims at; see choose_cell_rows. */
    SMALL_CELL_ROWS = 224,
    LARGE_CELL_ROWS = 672,
    MOST_CELL_ROWS = 2048,
    LEAST_MEAN_ROWS = 64, /* small parts are merged to keep the mean cell this large */
    MAX_CELL_ROWS = MOST_CELL_ROWS * 12 / 7 + 2 * LEAST_MEAN_ROWS,
    MAX_FANOUT = 64,
    REMOTE_LABEL = MAX_FANOUT, /* see farout_cpu_label */
    LABELS = REMOTE_LABEL + 1,
    PREFETCH_AHEAD = 12,
    /* The number of cell groups that splitting aims at, and the limits on their aimed size. */
    CELL_GROUPS = 4096,
    LEAST_GROUP_CELLS = 8,
    MOST_GROUP_CELLS = 48,
    MAX_GROUP_CELLS = 2 * MOST_GROUP_CELLS,          /* in any one cell group */
    GROUP_WINDOW = MAX_GROUP_CELLS + MAX_PANEL_ROWS, /* in whole panels */
    MAX_PICKERS = 384, /* the queries that go through a cell group together */
    MAX_CELL_QUERIES = 16 * TILE_QUERIES,
    SEGMENTS = 64,   /* one for each bit of a word */
    QUERY_GROUP = 16 /* the queries that share a pivot, and a word of `wanted` */
};

/* What begins at a place. */
enum start { NO_START, PART_START, GROUP_START };

/* The bounding balls of cells or of cell groups, on the map of device/route.h. */
struct map {
    size_t count, padded; /* the second is rounded up to whole panels */
    float *centres;       /* in panels */
    float *radii;
};

struct cell {
    uint32_t first, count; /* its places */
    bool uniform;          /* its rows are all equal to its centre; only then may it be larger
                            * than MAX_CELL_ROWS */
    double scale;          /* of its points; 0 if it has none, and every pair needs float64 */
};

/* A query, prepared for one cell. */
struct cell_query {
    struct probe probe;
    double square;  /* of its distance from the centre, in the cell's units */
    double ceiling; /* a distance, in those units, within which the cell surely has k others */
    uint32_t start; /* the first place that can matter to it */
    uint32_t query;
    bool distant; /* whether `square` was summed in float64, for distant_filter */
};

struct join_scratch;

/* One thread's working space. */
struct cpu_scratch {
    _Alignas(64) int64_t pairs;
    float *points;                   /* POINT_GROUP of them */
    float *centres, *sums;           /* for a split: `fanout` in panels, and as many points */
    double *origin;                  /* one row */
    struct cell_query *cell_queries; /* `cell_query_capacity` of them; their probes use `steps` */
    int32_t *steps;
    float *probe_points; /* the probes' points, for a direct tile */
    uint16_t *routes;    /* over windows of cells: one to screen, `picker_capacity` to tighten */
    struct join_scratch *join;
};

/* QUERY_GROUP consecutive queries. Each member is a set of segments, a bit for each. */
struct query_group {
    uint64_t live;    /* those that may still matter to one of its queries */
    uint64_t open;    /* those that its queries pick from in this round */
    uint64_t planned; /* those over which their routes are written */
};

struct slot {
    char *values;
    int64_t *rows;
};

/* Rows sorted into cells. They stay where they are. `order` lists them cell by cell, and within a
 * cell from the centre outward; an index into it is a "place". The 16-bit copies are stored by
 * place, without padding, so a panel may hold the end of one cell and the start of the next. */
struct grouping {
    const struct cpu *cpu;
    const char *values;
    const int64_t *rows; /* NULL for queries, whose equal rows get no cell of their own */
    farout_type type;
    size_t row_bytes, stride;
    size_t cell_rows; /* the cell size that splitting aims at */
    bool thorough;    /* whether better centres are worth several times the work */

    /* By place */
    size_t count;
    uint32_t *order;
    uint32_t *spare; /* for reordering; after a screen, the suspects' places */
    uint8_t *labels; /* for reordering; after grouping, whether the row is cleared */
    uint8_t *starts; /* enum start */
    float *reach;    /* no row of the cell up to this place is farther from the centre */
    struct panels panels;

    /* By cell */
    size_t cell_count, group_count;
    struct cell *cells;
    double *centres;
    uint32_t *cell_groups; /* the first cell of each, and then the cell count */
};

struct cpu {
    struct device base;
    const struct kernels *kernels;
    struct filter_model model, distant_model;
    bool quadratic; /* whether the metric is quadratic */
    size_t width;   /* the floats in a point */
    size_t fanout, cell_query_capacity, picker_capacity, window_cells;
    char *memory; /* everything below is carved out of this */
    struct cpu_scratch *scratch;

    struct slot slots[2];
    struct grouping block;
    struct map cell_map, group_map;
    double *map_origin, map_scale;

    /* For joins; see join/join.h */
    size_t join_capacity; /* the most queries in one; 0 if there are none */
    size_t task_cells;    /* the most cells of queries that a thread takes together */
    struct grouping joined;

    /* By query of the batch being tightened */
    size_t batch_capacity, route_capacity;
    uint16_t *routes; /* [query][cell_group] */
    uint16_t *wanted; /* [query / QUERY_GROUP][cell_group], a bit a query; all 0 between rounds */
    _Atomic double *bounds; /* the k-th distance so far; see query_bound */
    float *points, *slacks; /* on the map */
    float *separations;     /* from the pivot of the query's group, on the map */
    struct query_group *query_groups;
    uint16_t *pivot_routes; /* [query_group][cell_group] */
    uint32_t *picked;       /* the cell groups that some query picked in this round */
    uint32_t *live;         /* without an index, the queries that are still searching */
    atomic_flag *locks;
    bool *active; /* whether the query may pick more cells */
};

/* A larger part than this is split, unless its rows are all equal. */
static inline size_t split_limit(size_t target)
{
    return target * 12 / 7;
}

/* No cell is larger than this, unless its rows are all equal. */
static inline size_t cell_limit(const struct grouping *grouping)
{
    return split_limit(grouping->cell_rows) + 2 * (size_t)LEAST_MEAN_ROWS;
}

static inline size_t most_cells(size_t rows)
{
    return round_up(rows / LEAST_MEAN_ROWS + 4, MAX_PANEL_ROWS);
}

static inline const void *grouped_row(const struct grouping *grouping, size_t place)
{
    return grouping->values + grouping->order[place] * grouping->stride;
}

static inline int64_t grouped_row_number(const struct grouping *grouping, size_t place)
{
    return grouping->rows[grouping->order[place]];
}

/* Rows are scattered in memory, so a loop over places prefetches each a little ahead. */
static inline void prefetch_row(const struct grouping *grouping, size_t place)
{
    const char *row = grouped_row(grouping, place);
    size_t bytes = min_size(grouping->row_bytes, 512);
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch(row + offset);
    __builtin_prefetch(row + bytes - 1);
}

static inline void prefetch_rows_ahead(const struct grouping *grouping, size_t place, size_t end)
{
    for (size_t p = place + PREFETCH_AHEAD; p < min_size(place + PREFETCH_AHEAD + POINT_GROUP, end);
         p++)
        prefetch_row(grouping, p);
}

/* A batch is larger than the second-level cache, and a cell's queries are scattered over it. GCC
 * drops the call of a function that only prefetches, so this one must be inlined. */
static inline __attribute__((always_inline)) void prefetch_query(const struct queries *batch,
                                                                 size_t query)
{
    const char *values = (const char *)query_values(batch, query);
    size_t bytes = min_size(batch->columns * sizeof(double), 512);
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch(values + offset);
    __builtin_prefetch(values + bytes - 1);
}

/* Fills the scratch points from the POINT_GROUP rows at `place` and after. At `end`, the last row
 * is repeated. */
static inline void make_points(const struct grouping *grouping, struct cpu_scratch *scratch,
                               size_t place, size_t end, const double *origin, double scale,
                               float *squares)
{
    const void *rows[POINT_GROUP];
    for (size_t p = 0; p < POINT_GROUP; p++)
        rows[p] = grouped_row(grouping, min_size(place + p, end - 1));
    grouping->cpu->kernels->points(rows, grouping->type, origin, scale, grouping->cpu->base.columns,
                                   scratch->points, squares);
}

static inline double *cell_centre(const struct grouping *grouping, size_t cell)
{
    return grouping->centres + cell * grouping->cpu->base.columns;
}

/* Where the first column of vector `index` is, in panels of `columns` columns. The next is
 * panel_rows further on. */
static inline size_t cpu_panel_offset(const struct cpu *cpu, size_t index, size_t columns)
{
    size_t lane = index & (cpu->kernels->panel_rows - 1);
    return (index - lane) * columns + lane;
}

/* In the cell's units. */
static inline float cpu_cell_radius(const struct cpu *cpu, const struct cell *cell)
{
    return cpu->block.reach[cell->first + cell->count - 1];
}

static inline size_t cpu_panel_of(const struct cpu *cpu, size_t place)
{
    return place >> __builtin_ctzl(cpu->kernels->panel_rows);
}

/* The start of the first panel in which a row of the cell may be `length` from its centre, or
 * farther. If none may, the end of the cell. */
static inline size_t cpu_first_beyond(const struct cpu *cpu, const struct cell *cell, double length)
{
    size_t place = cell->first + cell->count - 1, step = cpu->kernels->panel_rows;
    if (cpu->block.reach[place] < length)
        return place + 1;
    place &= ~(step - 1);
    while (place > cell->first && cpu->block.reach[place - 1] >= length)
        place -= step;
    return place;
}

static inline uint16_t *cpu_route_of(const struct cpu *cpu, size_t query)
{
    return cpu->routes + query * cpu->group_map.padded;
}

/* The cell groups in one segment. */
static inline size_t cpu_segment_size(const struct cpu *cpu)
{
    return round_up(divide_up(cpu->group_map.padded, SEGMENTS), 2 * MAX_PANEL_ROWS);
}

/* The body of a parallel loop, such as over cells. */
typedef void step_fn(const void *context, size_t index, struct cpu_scratch *scratch);
/* for_each.c: runs steps [0, count) on all the threads, several consecutive ones at a time. */
farout_status farout_cpu_for_each(const struct cpu *cpu, size_t count, step_fn *step,
                                  const void *context, farout_error *error);

static inline double cpu_bound(const struct cpu *cpu, size_t query)
{
    return atomic_load_explicit(&cpu->bounds[query], memory_order_relaxed);
}

/* How far on the map a query must look for rows within `bound`. */
static inline float cpu_map_reach(const struct cpu *cpu, double bound)
{
    return map_distance(outer_chord(&cpu->model.chords, bound), cpu->map_scale, cpu->base.columns);
}

static inline void cpu_collect_pairs(struct cpu *cpu)
{
    cpu->base.pairs = 0;
    for (size_t i = 0; i < cpu->base.job->threads; i++)
        cpu->base.pairs += cpu->scratch[i].pairs;
}

/* split.c: fills `order` and `starts`, and sets `count`. */
farout_status farout_cpu_split(struct grouping *grouping, size_t positions, farout_error *error);

/* kmeans.c: the centres that split the rows at some places, towards parts of `target` rows. */
struct centres {
    const double *origin;
    double scale;
    float *panels;
    float half_square[MAX_FANOUT];
    size_t count;
};
/* Returns false if the sampled rows are all equal, or their extent is too small to scale. */
bool farout_cpu_train(const struct grouping *grouping, struct cpu_scratch *scratch, size_t first,
                      size_t count, size_t target, struct centres *centres);
/* Makes the centres those of some cells of the block, given their count, origin and scale. */
void farout_cpu_centres_of_cells(const struct cpu *cpu, struct cpu_scratch *scratch,
                                 const uint32_t *cells, struct centres *centres);
/* Sets `labels` to each row's nearest centre. A row far beyond the rest, such as one with a fill
 * value, gets REMOTE_LABEL: in a cell with them it would spoil the centre, radius and scale. */
void farout_cpu_label(const struct grouping *grouping, struct cpu_scratch *scratch, size_t first,
                      size_t count, const struct centres *centres);

/* cells.c: turns the parts into cells and cell groups. */
farout_status farout_cpu_pack(struct grouping *grouping, farout_error *error);

/* map.c */
farout_status farout_cpu_make_maps(struct cpu *cpu, farout_error *error);
/* Makes a row's point on the map, and returns its slack: the margin for its rounding. */
float farout_cpu_map_point(const struct cpu *cpu, const double *row, float *point);
/* Writes the routes of POINT_GROUP points over balls [first, first + count), in whole panels. */
void farout_cpu_route(const struct cpu *cpu, const struct map *map, const float *const *points,
                      const float *slacks, size_t first, size_t count, uint16_t *const *routes);
/* The same for one row, whose point it leaves in `point`. */
void farout_cpu_route_one(const struct cpu *cpu, const struct map *map, const double *row,
                          float *point, size_t first, size_t count, uint16_t *route);

/* probe.c: prepares `cell_query` from a query's point in the cell, of squared length `square`.
 * Returns false if all the rows are beyond `distance`. If the query is too far away for the filter,
 * its `square` is set to infinity. */
bool farout_cpu_prepare_probe(const struct cpu *cpu, const struct cell *cell, const float *point,
                              float square, double distance, struct cell_query *cell_query);
/* The bits of a panel's rows that belong to the cell. */
uint32_t farout_cpu_cell_lanes(const struct cpu *cpu, const struct cell *cell, size_t panel);
/* Sets the probe to let through the rows that may be within `distance` in the metric or, for the
 * UPPER_END, those that surely are. */
enum end { LOWER_END = -1, UPPER_END = 1 };
void farout_cpu_set_cutoff(const struct cpu *cpu, const struct cell *cell,
                           struct cell_query *cell_query, enum end end, double distance);
/* Sets the ceilings of a tile's queries from the nearest `rank` of the cell's own rows. That saves
 * most float64 distances while a bound is still infinite. */
void farout_cpu_find_ceilings(const struct cpu *cpu, const struct cell *cell,
                              struct cell_query *const *cell_queries, size_t count, size_t rank);
/* The kernels' `scan` for the metric. */
size_t farout_cpu_scan(const struct cpu *cpu, size_t panel, size_t end_panel,
                       struct probe *const *probes, size_t count, enum end end, uint32_t *hits);

struct visit {
    const struct cpu *cpu;
    struct cpu_scratch *scratch;
    const struct cell *cell;
    const struct queries *batch;
    const struct goal *goal;
    double radius; /* a query with k neighbours within this needs no more */
};

/* visit.c: enters the cell's rows in the heaps of these queries of the batch. */
void farout_cpu_visit_cell(const struct visit *visit, const uint32_t *queries, size_t count);

/* Offers each query its row, at their float64 distance. */
struct pair {
    uint32_t query, place;
};
void farout_cpu_decide(const struct visit *visit, const struct pair *pairs, size_t count);

/* cell_group.c: enters a cell group's rows in the heaps of the queries that picked it. */
void farout_cpu_visit_group(const struct cpu *cpu, struct cpu_scratch *scratch, size_t cell_group,
                            const struct queries *batch, const struct goal *goal);

/* query_group.c, in the order of their use. The first plans the routes of the pivots of POINT_GROUP
 * query groups, and the second makes a group's points on the map. The third runs before each round,
 * once `active` and `bounds` are up to date. */
void farout_cpu_route_pivots(const struct cpu *cpu, const struct queries *batch,
                             size_t first_group);
void farout_cpu_start_query_group(const struct cpu *cpu, const struct queries *batch,
                                  size_t query_group);
void farout_cpu_open_segments(const struct cpu *cpu, const struct queries *batch,
                              size_t query_group);

/* unindexed.c: tightens a batch over the cells in their order. */
farout_status farout_cpu_tighten_in_order(struct cpu *cpu, const struct queries *batch,
                                          const struct goal *goal, size_t reach,
                                          farout_error *error);

farout_status farout_cpu_screen(struct device *device, const struct goal *goal,
                                farout_error *error);
farout_status farout_cpu_tighten(struct device *device, const struct queries *queries,
                                 const struct goal *goal, size_t reach, farout_error *error);

#endif
