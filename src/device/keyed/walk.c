/* Most rows and nodes are ruled out by a quick total, which is added in any order. For a node that
 * nearly ties with the query's bound, the float64 distance to the nearest point of its box decides.
 * Rounding never reverses an order, so that needs no margin; see metric/box.h. */
#include "device/keyed/walk.h"

#include "device/keyed/totals.h"
#include "metric/keys.h"

/* Outside these limits one sum of squares may be scaled and another not. */
#define LEAST_PLAIN 0x1p-470
#define MOST_PLAIN 0x1p500

enum { MOST_DEPTH = 32 };

struct descent {
    struct walk *walk;
    const struct keyed_block *block;
    const double *point;
    double least, most; /* totals that are surely within the query's bound, and surely beyond it */
};

/* ---- In float64 ---- */

static double distance_to(const struct walk *walk, const double *row)
{
    const struct keyed_block *block = walk->trees->block;
    return keyed_distance(block->job->metric, block->keys, query_values(walk->batch, walk->query),
                          row, FAROUT_FLOAT64, block->columns);
}

static inline bool has_its_turn(const struct walk *walk, size_t column, bool same_key)
{
    return same_key ? walk->turns[column] >= walk->turn : walk->turns[column] != walk->turn;
}

static bool row_has_its_turn(const struct walk *walk, const double *row)
{
    const double *point = query_values(walk->batch, walk->query);
    for (size_t j = 0; j < walk->trees->block->keys.count; j++)
        if (!has_its_turn(walk, j, point[j] == row[j]))
            return false;
    return true;
}

void farout_walk_meet(struct walk *walk, size_t position)
{
    const struct keyed_block *block = walk->trees->block;
    const struct queries *batch = walk->batch;
    const double *values = block_row(block, position);
    if (!row_has_its_turn(walk, values))
        return;
    double distance = distance_to(walk, values), *heap = query_heap(batch, walk->query);
    if (distance > min_real(*heap, walk->limit))
        return;
    int64_t row = block->rows[position];
    if (goal_pairs(walk->goal, query_at(batch, walk->query)->row, row))
        heap_offer(heap, query_neighbors(batch, walk->query), batch->k, distance, row);
}

/* Whether the box may hold a row that has the query's key in the column, and its turn. */
static inline bool may_agree(const struct walk *walk, struct box box, size_t column, double key)
{
    return (box.low[column] <= key) & (key <= box.high[column]) & has_its_turn(walk, column, true);
}

static bool may_enter(const struct walk *walk, struct box box)
{
    const struct keyed_block *block = walk->trees->block;
    const struct queries *batch = walk->batch;
    const double *point = query_values(batch, walk->query);
    double *corner = walk->corner;
    for (size_t j = 0; j < block->keys.count; j++)
        corner[j] = may_agree(walk, box, j, point[j]) ? point[j]
                    : box.low[j] == point[j]          ? box.high[j]
                                                      : box.low[j];
    for (size_t j = block->keys.count; j < block->columns; j++)
        corner[j] = max_real(box.low[j], min_real(point[j], box.high[j]));
    double distance = distance_to(walk, corner);
    if (distance < LEAST_PLAIN || distance > MOST_PLAIN)
        distance = max_real(min_real(distance, DBL_MAX) * (1 - CHORD_MARGIN) - DBL_MIN, 0);
    return distance <= walk->limit &&
           heap_entry_beyond(query_heap(batch, walk->query), query_neighbors(batch, walk->query), 0,
                             distance, *box.least_row);
}

/* ---- Quick totals ---- */

/* NaN if none of the box's rows can be a neighbour in this turn. */
INLINED double box_total(enum total_kind kind, const struct descent *descent, struct box box)
{
    const struct walk *walk = descent->walk;
    struct keys keys = descent->block->keys;
    double total = 0;
    if (walk->goal->earlier && *box.least_row >= query_at(walk->batch, walk->query)->row)
        return NAN;
    bool possible = true;
    for (size_t j = 0; j < keys.count; j++) {
        double key = descent->point[j];
        bool agrees = may_agree(walk, box, j, key);
        possible &=
            agrees | (has_its_turn(walk, j, false) & ((box.low[j] != key) | (box.high[j] != key)));
        total = add_one(kind, total, keys.weights[j] * !agrees);
    }
    if (!possible)
        return NAN;
    return add_numbers(kind, descent->block, descent->point, total, box.low, box.high, false);
}

INLINED void set_bounds(enum total_kind kind, struct descent *descent)
{
    double bound = walk_bound(descent->walk);
    double total = total_at(kind, descent->block->columns, bound);
    descent->least = total_within(total);
    descent->most = bound < 0 ? -1 : max_real(total * (1 + CHORD_MARGIN), LEAST_DOUBLE_TOTAL);
}

/* ---- The search ---- */

INLINED bool is_over(const struct descent *descent)
{
    return descent->most < 0 || descent->walk->pairs >= descent->walk->reach;
}

INLINED void meet_rows(enum total_kind kind, struct descent *descent, struct node node)
{
    const uint32_t *order = descent->walk->trees->order;
    const struct keyed_block *block = descent->block;
    for (size_t first = node.first; first < node.end && !is_over(descent); first += LEAF_ROWS) {
        size_t count = min_size(node.end - first, LEAF_ROWS), near = 0;
        struct scored_row passed[LEAF_ROWS];
        for (size_t i = 0; i < count; i++) {
            passed[near] = (struct scored_row){
                row_total(kind, block, descent->point, block_row(block, order[first + i])),
                order[first + i]};
            near += passed[near].score <= descent->most;
        }
        descent->walk->pairs += count;
        for (size_t i = 0; i < near; i++) {
            if (passed[i].score > descent->most)
                continue;
            farout_walk_meet(descent->walk, (size_t)passed[i].row);
            set_bounds(kind, descent);
        }
    }
}

/* One half of a node. */
struct branch {
    struct node parent;
    size_t half;
    double total;
};

/* Depth first, and the nearer half first. Of two that tie, that has the lower rows. */
INLINED void descend(enum total_kind kind, struct descent *descent, struct node node)
{
    const struct trees *trees = descent->walk->trees;
    struct branch waiting[MOST_DEPTH + 1], *top = waiting;
    for (;;) {
        if (is_leaf(node)) {
            meet_rows(kind, descent, node);
        } else {
            struct box boxes[2] = {box_of(trees, node, 0), box_of(trees, node, 1)};
            double totals[2] = {box_total(kind, descent, boxes[0]),
                                box_total(kind, descent, boxes[1])};
            size_t near =
                heap_entry_beyond(totals, boxes[0].least_row, 0, totals[1], *boxes[1].least_row);
            *top++ = (struct branch){node, !near, totals[!near]};
            *top++ = (struct branch){node, near, totals[near]};
        }
        do {
            if (top == waiting || is_over(descent))
                return;
            top--;
        } while (!(top->total < descent->least ||
                   (top->total <= descent->most &&
                    may_enter(descent->walk, box_of(trees, top->parent, top->half)))));
        node = half_of(top->parent, top->half);
    }
}

INLINED void walk_as(enum total_kind kind, struct walk *walk)
{
    const struct trees *trees = walk->trees;
    struct descent descent = {walk, trees->block, .point = query_values(walk->batch, walk->query)};
    size_t bucket = bucket_of(trees, descent.point);
    set_bounds(kind, &descent);
    if (trees->visits[bucket] == BUILT)
        descend(kind, &descent, root_of(trees, bucket));
    else
        meet_rows(kind, &descent, root_of(trees, bucket));
}

static ALSO_FOR_AVX2 void walk_in_metric(struct walk *walk)
{
    enum total_kind kind = total_kind_of(walk->trees->block->job->metric);
    if (kind == TOTAL_SQUARES)
        walk_as(TOTAL_SQUARES, walk);
    else if (kind == TOTAL_ABSOLUTES)
        walk_as(TOTAL_ABSOLUTES, walk);
    else if (kind == TOTAL_UNEQUAL)
        walk_as(TOTAL_UNEQUAL, walk);
    else
        walk_as(TOTAL_LARGEST, walk);
}

void farout_walk_trees(struct walk *walk)
{
    walk_in_metric(walk);
}
