/* Cuts the cells' visitors into trips, and launches the tile on as many at a time as fit. */
#include "device/opencl/opencl.h"

/* Pairs times columns in one launch, for each of the device's processors: a fraction of a second,
 * which keeps a cancellation quick and a display's watchdog quiet. */
#define LAUNCH_WORK 4e9

/* The trips that wait for a launch. */
struct journey {
    struct opencl *opencl;
    const struct errand *errand;
    size_t count;
    double work, hits;     /* expected of them */
    double hits_per_visit; /* of a query to a cell */
};

#define TILE_ARGUMENTS(opencl)                                                                     \
    ARGUMENT((opencl)->block), ARGUMENT((opencl)->search), ARGUMENT((opencl)->trips),              \
        ARGUMENT((opencl)->probes), ARGUMENT((opencl)->gauges), ARGUMENT((opencl)->panels),        \
        ARGUMENT((opencl)->half_squares)

static void make_probes(struct opencl *opencl, uint32_t count)
{
    queue_send(&opencl->queue, opencl->trips, opencl->host.trips,
               count * sizeof *opencl->host.trips);
    OPENCL_RUN(opencl, MAKE_PROBES, divide_up(count * opencl->tile, opencl->group),
               ARGUMENT(opencl->block), ARGUMENT(opencl->search), BLOCK_ROWS(opencl),
               ARGUMENT(opencl->suspects), ARGUMENT(opencl->queries), ARGUMENT(opencl->bounds),
               ARGUMENT(opencl->centres), ARGUMENT(opencl->cells), ARGUMENT(opencl->trips),
               ARGUMENT(count), ARGUMENT(opencl->visitors), ARGUMENT(opencl->probes),
               ARGUMENT(opencl->gauges));
}

static void list_near(struct opencl *opencl, size_t count)
{
    static const uint32_t START[COUNTERS] = {[FIRST_REFUSED_HIT] = UINT32_MAX};
    /* After a query's nearest cell its bound is rarely loose. */
    if (opencl->rounds == 0 && metric_is_quadratic(opencl->gpu.gauges.chords.metric))
        OPENCL_RUN(opencl, RAISE_CUTS, count, TILE_ARGUMENTS(opencl), ARGUMENT(opencl->cells));
    queue_send(&opencl->queue, opencl->counters, START, sizeof START);
    OPENCL_RUN(opencl, LIST_NEAR, count, TILE_ARGUMENTS(opencl), ARGUMENT(opencl->visitors),
               ARGUMENT(opencl->counters), ARGUMENT(opencl->hit_queries),
               ARGUMENT(opencl->hit_places));
}

static void add_trip(struct journey *journey, struct trip trip)
{
    const struct opencl *opencl = journey->opencl;
    size_t rows = min_size(trip.to - trip.from, opencl->tile + 2 * (size_t)opencl->search.margin);
    opencl->host.trips[journey->count++] = trip;
    journey->work += (double)(opencl->tile * rows * (opencl->gpu.base.columns + 2));
    journey->hits += trip.count * fmin(journey->hits_per_visit, (double)rows);
}

static bool is_full(const struct journey *journey)
{
    const struct opencl *opencl = journey->opencl;
    return journey->count == opencl->trip_capacity ||
           journey->hits > (double)opencl->hit_capacity ||
           journey->work > LAUNCH_WORK * (double)opencl->card.processors;
}

/* Leaves waiting the trips that stopped short. At least one gets further. */
static farout_status launch(struct journey *journey, farout_error *error)
{
    struct opencl *opencl = journey->opencl;
    size_t count = journey->count;
    bool tightening = journey->errand->purpose == TIGHTEN;
    make_probes(opencl, (uint32_t)count);
    if (tightening)
        list_near(opencl, count);
    else
        OPENCL_RUN(opencl, COUNT_NEAR, count, TILE_ARGUMENTS(opencl), ARGUMENT(opencl->visitors),
                   ARGUMENT(opencl->suspects), ARGUMENT(opencl->found), ARGUMENT(opencl->marks));
    queue_receive(&opencl->queue, opencl->host.trips, opencl->trips,
                  count * sizeof *opencl->host.trips);
    FAROUT_TRY(tightening ? farout_opencl_decide(opencl, journey->errand, error)
                          : opencl_wait(opencl, error));
    journey->count = 0;
    journey->work = journey->hits = 0;
    for (size_t i = 0; i < count; i++) {
        struct trip trip = opencl->host.trips[i];
        opencl->gpu.base.pairs += (int64_t)trip.count * trip.met;
        trip.from += trip.met;
        if (tightening && trip.from < trip.to)
            add_trip(journey, trip);
    }
    return FAROUT_OK;
}

static farout_status visit_cell(struct journey *journey, uint32_t index, farout_error *error)
{
    const struct opencl *opencl = journey->opencl;
    const struct errand *errand = journey->errand;
    struct cell_shape cell = opencl->host.cells[index];
    if (errand->purpose != TIGHTEN && (cell.radius == 0 || cell.radius == INFINITY))
        return FAROUT_OK;
    size_t rows = cell.radius == 0 ? equal_rows_needed(&errand->queries, errand->goal) : SIZE_MAX;
    bool own = errand->purpose == COUNT_IN_OWN_CELL;
    struct trip trip = {.cell = index,
                        .first = own ? cell.first_suspect : 0,
                        .from = cell.first,
                        .to = cell.first + (uint32_t)min_size(rows, cell.count)};
    for (uint32_t left = own ? cell.suspects : opencl->host.visitor_counts[index]; left > 0;
         left -= trip.count, trip.first += trip.count) {
        while (is_full(journey))
            FAROUT_TRY(launch(journey, error));
        trip.count = (uint32_t)min_size(left, opencl->tile);
        add_trip(journey, trip);
    }
    return FAROUT_OK;
}

farout_status farout_opencl_travel(struct opencl *opencl, const struct errand *errand, size_t cells,
                                   farout_error *error)
{
    struct journey journey = {.opencl = opencl, .errand = errand};
    if (errand->purpose == TIGHTEN)
        journey.hits_per_visit = 2 * (double)goal_crowd(errand->goal) / (double)cells;
    for (uint32_t cell = 0; cell < opencl->gpu.cell_count; cell++)
        FAROUT_TRY(visit_cell(&journey, cell, error));
    while (journey.count > 0)
        FAROUT_TRY(launch(&journey, error));
    return FAROUT_OK;
}
