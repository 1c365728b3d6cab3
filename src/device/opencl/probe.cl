/* Puts each trip's queries to the tile: their points in its cell, and their gauges.
 *
 * The cuts are those that metric/filter.h and metric/cutoff.h derive, in float32. A bound comes
 * from the host already as a chord, or for Hamming distance as a count, and METRIC is Euclidean for
 * all the quadratic metrics. */

#define FARTHEST_SQUARE 0x1p80F /* beyond this a component may have been clamped */
#define POWER_ERROR 0x1p-12F

#define LOWER_END 1
#define UPPER_END (-1)

static inline float filter_margin(struct search_shape search, float square, float radius,
                                  float distance)
{
    float length = sqrt(square);
    return search.product * length * fmin(length, 2 * radius) +
           search.relative * (square + distance * distance) + search.absolute;
}

static inline struct gauge_shape gauge_of(struct search_shape search, float square, float radius,
                                          float distance, int end)
{
    distance = fmin(distance, 0x1p60F);
    if (METRIC == METRIC_EUCLIDEAN) {
        float margin = filter_margin(search, square, radius, distance);
        return (struct gauge_shape){(square - distance * distance - end * margin) / 2, 0, square};
    }
    if (METRIC == METRIC_HAMMING)
        return (struct gauge_shape){-distance, 0, square};
    bool powers = METRIC == METRIC_MINKOWSKI;
    float rounding = search.product * (sqrt(square) + radius) + sqrt(search.absolute);
    float limit = (distance + end * search.most * rounding) *
                  (1 + end * (search.relative + (powers ? 4 * POWER_ERROR : 0)));
    if (limit < 0x1p-60F)
        return (struct gauge_shape){INFINITY, 0, square};
    return (struct gauge_shape){powers ? -1 : -limit, 1 / limit, square};
}

/* The index, in the batch or among the suspects, of one of a trip's queries. */
static inline uint visitor_of(struct search_shape search, struct trip trip,
                              global const uint *visitors, uint slot)
{
    if (search.purpose == COUNT_IN_OWN_CELL)
        return trip.first + slot;
    return visitors[(size_t)trip.cell * search.queries + trip.first + slot];
}

/* A work-item for each slot of each trip. Probes are laid out as panels are. A slot that needs
 * nothing gets an infinite cut, and a query that the filter cannot serve leaves all undecided. */
WHOLE_GROUP kernel void
make_probes(struct block_shape block, struct search_shape search, global const uint *values,
            global const uint *order, global const uint *suspects, global const ulong *queries,
            global const ulong *bounds, global const ulong *centres,
            global const struct cell_shape *cells, global const struct trip *trips, uint trip_count,
            global const uint *visitors, global float *probes, global struct gauge_shape *gauges)
{
    uint index = get_global_id(0) / TILE, slot = get_global_id(0) % TILE;
    if (index >= trip_count)
        return;
    struct trip trip = trips[index];
    struct cell_shape cell = cells[trip.cell];
    uint visitor = visitor_of(search, trip, visitors, min(slot, trip.count - 1));
    struct row query = {query_at(block, search, values, order, suspects, queries, visitor),
                        queries_are_wide(block, search)};
    global const ulong *centre = centres + (size_t)trip.cell * block.columns;
    global float *probe = probes + (size_t)index * TILE * block.columns + slot;
    float square = 0;
    for (uint j = 0; j < block.columns; j++) {
        float x = slot < trip.count ? offset_of(query, centre, j, cell.exponent) : 0;
        probe[(size_t)j * TILE] = x;
        square += x * x;
    }

    bool tightening = search.purpose == TIGHTEN;
    struct number bound = wide_number(tightening ? bounds[visitor] : search.radius);
    struct gauge_shape gauge = {INFINITY, 0, INFINITY};
    if (slot < trip.count && bound.mantissa >= 0) {
        if (cell.radius > 0 && cell.radius < INFINITY && square < FARTHEST_SQUARE)
            gauge = gauge_of(search, square, cell.radius,
                             scaled(bound, METRIC == METRIC_HAMMING ? 0 : cell.exponent),
                             tightening ? LOWER_END : UPPER_END);
        else if (tightening)
            gauge.cut = -INFINITY;
    }
    gauges[get_global_id(0)] = gauge;
}
