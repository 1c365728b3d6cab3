/* A tile of distances, or its Gaussian sums, in float64. It has the shape of a matrix product, with
 * a term of metric/total.h in place of each multiplication. A work-group of SIDE × SIDE takes a
 * square, and each work-item 4 × 4 pairs of it. */

#define GROUP (SIDE * SIDE)
#define SQUARE (4 * SIDE)
#define DEPTH DENSE_DEPTH

struct strip {
    global const void *values;
    global const long *rows;
    uint count;
};

static inline double value_in(struct strip strip, struct dense_params params, uint row, uint column)
{
    size_t index = (size_t)row * params.columns + column;
    return params.is_float64 ? ((global const double *)strip.values)[index]
                             : ((global const float *)strip.values)[index];
}

static inline double4 add_term(enum total_kind kind, double4 total, double a, double4 b, double p)
{
    switch (kind) {
    case TOTAL_SQUARES:
        return total + (a - b) * (a - b);
    case TOTAL_ABSOLUTES:
        return total + fabs(a - b);
    case TOTAL_LARGEST:
        return fmax(total, fabs(a - b));
    case TOTAL_UNEQUAL:
        return total - convert_double4(b != a);
    default:
        return total + pow(fabs(a - b), p);
    }
}

/* For an UNRESOLVED total: with the differences divided by the largest, nothing underflows. */
static double careful_distance(struct dense_params params, struct strip left, uint i,
                               struct strip right, uint j)
{
    double p = params.metric == METRIC_MINKOWSKI ? params.p : 2, largest = 0, sum = 0, opposite = 0;
    for (uint c = 0; c < params.columns; c++)
        largest = fmax(largest, fabs(value_in(left, params, i, c) - value_in(right, params, j, c)));
    if (largest == 0 || largest > DBL_MAX)
        return largest;
    for (uint c = 0; c < params.columns; c++) {
        double a = value_in(left, params, i, c), b = value_in(right, params, j, c);
        sum += pow(fabs(a - b) / largest, p);
        opposite += (a + b) * (a + b);
    }
    double distance = largest * pow(sum, 1 / p);
    struct metric metric = {params.metric, params.p};
    return metric_is_arc(metric) ? 2 * atan2(distance, sqrt(opposite)) * metric_radian(metric)
                                 : distance;
}

static double distance_of(struct dense_params params, struct strip left, uint i, struct strip right,
                          uint j, double total)
{
    if (left.rows[i] < 0 || right.rows[j] < 0) /* NO_ROW */
        return NAN;
    if (params.diagonal && i == j)
        return params.bandwidth > 0 ? NAN : 0;
    double distance = distance_from_total((struct metric){params.metric, params.p}, total,
                                          params.least, params.columns);
    return distance < 0 ? careful_distance(params, left, i, right, j) : distance;
}

/* Columns and rows past the end are 0 in both strips, and so add nothing. */
static inline void load_stage(local double *stage, struct dense_params params, struct strip strip,
                              uint first_row, uint first_column)
{
    for (uint i = get_local_id(0); i < SQUARE * DEPTH; i += GROUP) {
        uint row = first_row + i / DEPTH, column = first_column + i % DEPTH;
        stage[i % DEPTH * (SQUARE + 1) + i / DEPTH] =
            row < strip.count && column < params.columns ? value_in(strip, params, row, column) : 0;
    }
}

/* `across` work-groups share each band of left rows. For sums that is 1, so that they are added in
 * a fixed order. */
__attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
fill_tile(struct dense_params params, global const void *left_values, global const long *left_rows,
          global const void *right_values, global const long *right_rows, global void *values)
{
    local double left_stage[DEPTH * (SQUARE + 1)], right_stage[DEPTH * (SQUARE + 1)];
    local double all_sums[SQUARE][SIDE];
    struct strip left = {left_values, left_rows, params.height};
    struct strip right = {right_values, right_rows, params.width};
    enum total_kind kind = total_kind_of((struct metric){params.metric, params.p});
    uint top = get_group_id(0) / params.across * SQUARE;
    uint own_left = get_local_id(0) / SIDE * 4, lane = get_local_id(0) % SIDE;
    for (uint l = 0; l < 4; l++)
        all_sums[own_left + l][lane] = 0;

    for (uint first = get_group_id(0) % params.across * SQUARE; first < params.width;
         first += params.across * SQUARE) {
        bool wanted = !params.diagonal || params.bandwidth > 0 || first >= top;
        double4 totals[4] = {0};
        for (uint column = 0; column < (wanted ? params.columns : 0); column += DEPTH) {
            barrier(CLK_LOCAL_MEM_FENCE);
            load_stage(left_stage, params, left, top, column);
            load_stage(right_stage, params, right, first, column);
            barrier(CLK_LOCAL_MEM_FENCE);
            for (uint j = 0; j < min(params.columns - column, (uint)DEPTH); j++) {
                local const double *a = left_stage + j * (SQUARE + 1) + own_left;
                local const double *b = right_stage + j * (SQUARE + 1) + lane;
                double4 each = (double4)(b[0], b[SIDE], b[2 * SIDE], b[3 * SIDE]);
#pragma unroll
                for (uint l = 0; l < 4; l++)
                    totals[l] = add_term(kind, totals[l], a[l], each, params.p);
            }
        }
        double flat[16];
#pragma unroll
        for (uint l = 0; l < 4; l++)
            vstore4(totals[l], l, flat);
        for (uint pair = 0; wanted && pair < 16; pair++) {
            uint i = top + own_left + pair / 4, j = first + lane + pair % 4 * SIDE;
            if (i >= params.height || j >= params.width)
                continue;
            double distance = distance_of(params, left, i, right, j, flat[pair]);
            double ratio = distance / params.bandwidth;
            if (params.bandwidth > 0)
                all_sums[i - top][lane] += isnan(ratio) ? 0 : exp(ratio * ratio / -2);
            else if (params.float64_distances)
                ((global double *)values)[(size_t)i * params.pitch + j] = distance;
            else
                ((global float *)values)[(size_t)i * params.pitch + j] = (float)distance;
        }
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = top + get_local_id(0);
         params.bandwidth > 0 && i < min(top + SQUARE, params.height); i += GROUP) {
        double sum = left.rows[i] < 0 ? NAN : 0;
        for (uint other = 0; other < SIDE; other++)
            sum += all_sums[i - top][other];
        ((global double *)values)[i] = sum;
    }
}
