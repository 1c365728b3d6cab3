/* The tiles: the part of kernels_body.h that compares queries with a cell's rows. */

ALWAYS_INLINE void find_closeness(const struct panels *panels, size_t panel,
                                  struct probe *const *probes, size_t count, float weight,
                                  vfloat (*closeness)[2])
{
    const int32_t *steps = panels->steps + panel * panels->pairs * PANEL;
    vint dots[TILE_QUERIES][2] = {0};
    size_t j = 0;
    do {
        vint left = (vint)load(steps + j * PANEL), right = (vint)load(steps + j * PANEL + LANES);
        for (size_t q = 0; q < count; q++) {
            vint pair = probes[q]->steps[j] + (vint){0};
            dots[q][0] = add_pair_products(dots[q][0], pair, left);
            dots[q][1] = add_pair_products(dots[q][1], pair, right);
        }
    } while (++j < panels->pairs);

    for (size_t h = 0; h < 2; h++) {
        vfloat unit = load(panels->unit + panel * PANEL + h * LANES);
        vfloat bias = load(panels->half_square + panel * PANEL + h * LANES) * -weight;
        for (size_t q = 0; q < count; q++)
            closeness[q][h] = multiply_add(__builtin_convertvector(dots[q][h], vfloat) * unit,
                                           splat(probes[q]->unit), bias);
    }
}

/* Sets a bit in `hits` for each row that reaches a probe's cut. Returns whether any does. */
ALWAYS_INLINE bool find_hits(vfloat (*closeness)[2], struct probe *const *probes, size_t count,
                             uint32_t *hits)
{
    uint32_t any = 0;
    for (size_t q = 0; q < count; q++)
        any |= lanes_at_least(maximum(closeness[q][0], closeness[q][1]), splat(probes[q]->cut));
    for (size_t q = 0; any && q < count; q++)
        hits[q] = lanes_at_least(closeness[q][0], splat(probes[q]->cut)) |
                  lanes_at_least(closeness[q][1], splat(probes[q]->cut)) << LANES;
    return any;
}

ALWAYS_INLINE size_t scan_with(const struct panels *panels, size_t panel, size_t end,
                               struct probe *const *probes, size_t count, float weight,
                               uint32_t *hits)
{
    for (; panel < end; panel++) {
        vfloat closeness[TILE_QUERIES][2];
        find_closeness(panels, panel, probes, count, weight, closeness);
        if (find_hits(closeness, probes, count, hits))
            break;
    }
    return panel;
}

/* With a constant count the accumulators stay in registers. */
static size_t scan(const struct panels *panels, size_t panel, size_t end,
                   struct probe *const *probes, size_t count, float weight, uint32_t *hits)
{
    switch (count) {
    case 1:
        return scan_with(panels, panel, end, probes, 1, weight, hits);
    case 2:
        return scan_with(panels, panel, end, probes, 2, weight, hits);
    case 3:
        return scan_with(panels, panel, end, probes, 3, weight, hits);
    case 4:
        return scan_with(panels, panel, end, probes, 4, weight, hits);
    case 5:
        return scan_with(panels, panel, end, probes, 5, weight, hits);
    default:
        return scan_with(panels, panel, end, probes, TILE_QUERIES, weight, hits);
    }
}

static void write_closeness(const struct panels *panels, size_t panel, size_t end,
                            struct probe *probe, float weight, float *values)
{
    for (; panel < end; panel++, values += PANEL) {
        vfloat closeness[1][2];
        find_closeness(panels, panel, &probe, 1, weight, closeness);
        memcpy(values, &closeness[0][0], sizeof(vfloat));
        memcpy(values + LANES, &closeness[0][1], sizeof(vfloat));
    }
}

/* A value that at least `rank` of these reach, and not many more. */
static float value_at_rank(vfloat (*closeness)[2], size_t count, size_t rank)
{
    vfloat least = splat(FLT_MAX), most = -least;
    for (size_t i = 0; i < count; i++) {
        least = minimum(least, minimum(closeness[i][0], closeness[i][1]));
        most = maximum(most, maximum(closeness[i][0], closeness[i][1]));
    }
    float low = least_of_lanes(least), high = -least_of_lanes(-most);
    for (int step = 0; step < 12; step++) {
        float middle = high - (high - low) / 2;
        vint counts = {0};
        for (size_t i = 0; i < count; i++)
            counts -= (closeness[i][0] >= middle) + (closeness[i][1] >= middle);
        size_t reaching = (size_t)sum_of_lanes(__builtin_convertvector(counts, vfloat));
        *(reaching < rank ? &high : &low) = middle;
        if (reaching >= rank && reaching <= rank + rank / 4)
            break;
    }
    return low;
}

/* The panels are folded into a few by keeping the closest row of each lane. With several times
 * `rank` lanes, few of the closest rows share one. */
static void ranked_closeness(const struct panels *panels, size_t panel, size_t end,
                             struct probe *const *probes, float weight, size_t rank, float *ranked)
{
    vfloat kept[TILE_QUERIES][MAX_RANKED_ROWS / PANEL][2];
    size_t count =
        min_size(min_size(divide_up(4 * rank, PANEL), MAX_RANKED_ROWS / PANEL), end - panel);
    for (size_t i = 0, slot = 0; i < end - panel; i++, slot = slot + 1 < count ? slot + 1 : 0) {
        vfloat closeness[TILE_QUERIES][2];
        find_closeness(panels, panel + i, probes, TILE_QUERIES, weight, closeness);
        for (size_t q = 0; q < TILE_QUERIES; q++)
            for (size_t h = 0; h < 2; h++)
                kept[q][slot][h] =
                    maximum(i < count ? closeness[q][h] : kept[q][slot][h], closeness[q][h]);
    }
    for (size_t q = 0; q < TILE_QUERIES; q++)
        ranked[q] = value_at_rank(kept[q], count, rank);
}

/* Within POWER_ERROR, for a base that is not negative. */
ALWAYS_INLINE vfloat power(vfloat base, float exponent)
{
    vfloat fraction = (vfloat)(((vint)base & 0x007fffff) | 0x3f800000);
    vfloat ratio = (fraction - 1) / (fraction + 1), square = ratio * ratio;
    vfloat series = ((square * (1.0F / 7) + 1.0F / 5) * square + 1.0F / 3) * square + 1;
    vfloat logarithm = __builtin_convertvector(((vint)base >> 23) - 127, vfloat) +
                       ratio * series * (float)(2 * M_LOG2E);
    logarithm = minimum(maximum(logarithm * exponent, splat(-120)), splat(60));
    vint whole = __builtin_convertvector(logarithm + 127.5F, vint);
    vfloat rest = (logarithm - __builtin_convertvector(whole - 127, vfloat)) * (float)M_LN2;
    series = (((rest * (1.0F / 24) + 1.0F / 6) * rest + 0.5F) * rest + 1) * rest + 1;
    return series * (vfloat)(whole << 23);
}

ALWAYS_INLINE vfloat fold(enum metric_kind kind, vfloat total, vfloat difference, float factor,
                          float exponent)
{
    difference = (vfloat)((vint)difference & INT32_MAX);
    switch (kind) {
    case METRIC_MANHATTAN:
        return total + difference;
    case METRIC_CHEBYSHEV:
        return maximum(total, difference);
    case METRIC_HAMMING:
        return total + (vfloat)((difference > factor) & (vint)splat(1));
    default:
        return total + power(difference * factor, exponent);
    }
}

/* The 16-bit number at `index`, 0 or 1, of each lane's two in memory. */
ALWAYS_INLINE vfloat unpack(vint pairs, size_t index)
{
    typedef uint32_t vbits __attribute__((vector_size(sizeof(vint))));
    bool low = (index == 0) == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    return __builtin_convertvector((low ? (vint)((vbits)pairs << 16) : pairs) >> 16, vfloat);
}

ALWAYS_INLINE size_t scan_folding(const struct panels *panels, size_t panel, size_t end,
                                  struct probe *const *given, size_t count, enum metric_kind kind,
                                  float exponent, uint32_t *hits)
{
    struct probe *probes[TILE_QUERIES];
    for (size_t q = 0; q < TILE_QUERIES; q++)
        probes[q] = given[min_size(q, count - 1)];
    for (; panel < end; panel++) {
        vfloat closeness[TILE_QUERIES][2];
        for (size_t h = 0; h < 2; h++) {
            const int32_t *steps = panels->steps + panel * panels->pairs * PANEL + h * LANES;
            vfloat unit = load(panels->unit + panel * PANEL + h * LANES),
                   totals[TILE_QUERIES] = {0};
            for (size_t j = 0; j < 2 * panels->pairs; j += 2, steps += PANEL) {
                vfloat even = unpack((vint)load(steps), 0) * unit;
                vfloat odd = unpack((vint)load(steps), 1) * unit;
#pragma GCC unroll 6
                for (size_t q = 0; q < TILE_QUERIES; q++) {
                    const struct probe *probe = probes[q];
                    totals[q] =
                        fold(kind, totals[q], even - probe->point[j], probe->unit, exponent);
                    totals[q] =
                        fold(kind, totals[q], odd - probe->point[j + 1], probe->unit, exponent);
                }
            }
            for (size_t q = 0; q < TILE_QUERIES; q++)
                closeness[q][h] = -totals[q];
        }
        if (find_hits(closeness, probes, count, hits))
            break;
    }
    return panel;
}

static size_t scan_direct(const struct panels *panels, size_t panel, size_t end,
                          struct probe *const *probes, size_t count, struct metric metric,
                          uint32_t *hits)
{
    switch (metric.kind) {
    case METRIC_MANHATTAN:
        return scan_folding(panels, panel, end, probes, count, METRIC_MANHATTAN, 0, hits);
    case METRIC_CHEBYSHEV:
        return scan_folding(panels, panel, end, probes, count, METRIC_CHEBYSHEV, 0, hits);
    case METRIC_HAMMING:
        return scan_folding(panels, panel, end, probes, count, METRIC_HAMMING, 0, hits);
    default:
        return scan_folding(panels, panel, end, probes, count, METRIC_MINKOWSKI,
                            tile_exponent(metric), hits);
    }
}
