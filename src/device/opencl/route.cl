/* Plans routes and picks cells from them, a work-item to a query. Routes are stored [cell][query],
 * so that neighbouring work-items read neighbouring codes. */

/* Gives integers that are in the order of the floats, and turns them back. */
static inline int ordered_bits(int bits)
{
    return bits < 0 ? bits ^ INT_MAX : bits;
}

/* A work-group takes one cell with MAX_FANOUT anchors. */
WHOLE_GROUP kernel void find_axes(struct block_params block, float error, global const uint *values,
                                  global const uint *order, global const ulong *origin,
                                  global const struct cell_info *cells, global const float *map,
                                  global struct axis *axes)
{
    local int sides[MAX_FANOUT];
    uint own = get_group_id(0) % block.cell_count;
    uint first = get_group_id(0) / block.cell_count * MAX_FANOUT;
    uint count = min(block.cell_count - first, (uint)MAX_FANOUT);
    for (uint c = get_local_id(0); c < count; c += GROUP)
        sides[c] = as_int(INFINITY);
    barrier(CLK_LOCAL_MEM_FENCE);

    float least[MAX_FANOUT], squares[MAX_FANOUT];
#pragma unroll
    for (uint c = 0; c < MAX_FANOUT; c++)
        least[c] = INFINITY;
    for (uint i = get_local_id(0); i < cells[own].count; i += GROUP) {
        struct row row = row_at(block, values, order[cells[own].first + i]);
        measure(block, row, origin, map + own, block.cell_stride, 1, squares);
        float own_square = squares[0];
        measure(block, row, origin, map + first, block.cell_stride, count, squares);
#pragma unroll
        for (uint c = 0; c < MAX_FANOUT; c++)
            least[c] = fmin(least[c], axis_side(squares[c], own_square, error));
    }
#pragma unroll
    for (uint c = 0; c < MAX_FANOUT; c++)
        if (c < count)
            atomic_min(&sides[c], ordered_bits(as_int(least[c])));
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint c = get_local_id(0); c < count; c += GROUP) {
        float square = 0;
        for (uint j = 0; j < block.columns; j++) {
            global const float *column = map + (size_t)j * block.cell_stride;
            square += (column[first + c] - column[own]) * (column[first + c] - column[own]);
        }
        axes[(size_t)(first + c) * block.cell_count + own] =
            (struct axis){axis_slope(square, error), as_float(ordered_bits(sides[c]))};
    }
}

WHOLE_GROUP kernel void plan_routes(struct block_params block, struct search_params search,
                                    global const uint *values, global const uint *order,
                                    global const uint *suspects, global const ulong *queries,
                                    global const ulong *origin, global const float *map,
                                    global struct anchor *anchors, global ushort *routes)
{
    uint runs = (block.cell_count + MAX_FANOUT - 1) / MAX_FANOUT;
    uint query = get_group_id(0) / runs * GROUP + get_local_id(0);
    uint first = get_group_id(0) % runs * MAX_FANOUT;
    uint count = min(block.cell_count - first, (uint)MAX_FANOUT);
    if (query >= search.queries)
        return;
    struct row row = {query_at(block, search, values, order, suspects, queries, query),
                      queries_are_float64(block, search)};
    float squares[MAX_FANOUT];
    float length = measure(block, row, origin, map + first, block.cell_stride, count, squares);
    float slack = MAP_SLACK * sqrt(length), shrink = 1 - search.relative;
    if (first == 0)
        anchors[query] = (struct anchor){NO_ANCHOR, 0, slack};
#pragma unroll
    for (uint c = 0; c < MAX_FANOUT; c++)
        if (c < count)
            routes[(size_t)(first + c) * search.queries + query] =
                block.unindexed ? code_in_order(first + c)
                                : route_code(fmax(sqrt(squares[c]) * shrink - slack, FLT_MIN));
}

/* Each query whose reach is not negative rules out the cells beyond it, and picks about `wanted` of
 * the nearest. It joins their lists in `pickers`, which is [cell][slot] with a slot per query. */
WHOLE_GROUP kernel void pick_cells(struct block_params block, struct search_params search,
                                   uint wanted, global const float *reaches,
                                   global const float *map_radii, global const uint *found,
                                   global const uint *suspects, global uchar *marks,
                                   global const struct axis *axes, global struct anchor *anchors,
                                   global ushort *routes, global uint *pickers,
                                   global uint *picker_counts)
{
    uint query = get_global_id(0);
    if (query >= search.queries)
        return;
    if (search.purpose == COUNT && found[query] >= search.rows_needed) {
        marks[suspects[search.first_suspect + query]] = 0;
        return;
    }
    float reach = reaches[query];
    if (reach < 0 || wanted == 0)
        return;

    global ushort *route = routes + query;
    size_t stride = search.queries;
    struct anchor anchor = anchors[query];
    uint nearest = NO_ROUTE, nearest_cell = 0, remaining = 0;
    for (uint c = 0; c < block.cell_count; c++) {
        uint code = route[c * stride];
        if (code <= route_code(map_radii[c] + reach) &&
            (anchor.cell == NO_ANCHOR ||
             !is_beyond_axis(axes[(size_t)anchor.cell * block.cell_count + c], anchor, code,
                             reach))) {
            nearest_cell = code < nearest ? c : nearest_cell;
            nearest = min(nearest, code);
            remaining++;
        } else if (code != NO_ROUTE) {
            route[c * stride] = NO_ROUTE;
        }
    }
    if (remaining == 0)
        return;
    if (search.uses_axes && anchor.cell == NO_ANCHOR)
        anchors[query] = anchor_at(nearest_cell, nearest, anchor.slack, search.relative);
    struct limit_search limits = limit_search_start(nearest, remaining, wanted);
    while (limits.low < limits.high) {
        uint limit = limit_to_try(&limits), count = 0;
#pragma unroll 8
        for (uint c = 0; c < block.cell_count; c++)
            count += route[c * stride] <= limit;
        limit_tried(&limits, count);
    }
    /* Any number of cells may tie at the limit, as those of equal rows do, and a few may be enough.
     */
    for (uint c = 0, ties = ROUND_GROWTH * wanted; c < block.cell_count; c++) {
        uint code = route[c * stride];
        if (code < limits.high || (code == limits.high && ties > 0)) {
            ties -= code == limits.high;
            route[c * stride] = NO_ROUTE;
            pickers[c * stride + atomic_inc(&picker_counts[c])] = query;
        }
    }
}
