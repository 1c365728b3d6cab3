/* Counts, ranges, means, deviations and patterns in one pass.
 *
 * Values are summed in leaves of LEAF_ROWS positions, relative to the leaf's first value, so a
 * large offset cancels before anything is squared. Leaves are merged into their chunk and
 * chunks into the total, always in order of position.
 *
 * So that ranks form the very same sums, each measures the whole chunks of its shard and keeps
 * the results. Then they take turns to carry the total through their shards. */
#include "table/summary.h"

#include "table/scan.h"

#include <float.h>
#include <math.h>

enum { CHUNKS_PER_THREAD = 16 };

/* Between these, the square of any difference and a sum of 2^63 of them are normal numbers. */
#define LARGEST_PLAIN 0x1p400
#define SMALLEST_PLAIN 0x1p-400

struct moments {
    double count;
    double origin, sum; /* the sum of x - origin */
    double squares;     /* the sum of (x - mean)^2 */
    double min, max;
};

/* A worker's open leaf: an array of each of these, so that the loop over columns vectorises. */
enum { COUNT, ORIGIN, SUM, SQUARES, MIN, MAX, LEAF_FIELDS };

/* The totals, the open chunk and the open leaf each fit in the room of a chunk. */
enum { CARRIED = 3 };
_Static_assert(LEAF_FIELDS * sizeof(double) == sizeof(struct moments), "a leaf's room");

struct pass {
    size_t width, round_chunks, leaf_size;
    const struct source *source;
    /* A chunk has each column's moments, and after them their patterns if those are wanted. Its
     * size is counted in moments. */
    bool finds_patterns;
    size_t chunk_size;
    double *prescales;
    double *leaves;
    struct moments *chunks;
    struct spill_buffer *kept; /* takes the chunks if they must wait for this rank's turn */

    /* These lie side by side, and go from rank to rank. A chunk may span several shards. */
    struct moments *totals, *open_chunk;
    double *open_leaf;
};

static struct pattern *patterns_of(const struct pass *pass, struct moments *chunk)
{
    return (struct pattern *)(chunk + pass->width);
}

static void merge(struct moments *into, const struct moments *more)
{
    if (more->count == 0)
        return;
    if (into->count == 0) {
        *into = *more;
        return;
    }
    double shift = more->origin - into->origin, count = into->count + more->count;
    double between = shift + (more->sum / more->count - into->sum / into->count);
    into->squares += more->squares + between * between * (into->count * more->count / count);
    into->sum += more->sum + shift * more->count;
    into->count = count;
    into->min = more->min < into->min ? more->min : into->min;
    into->max = more->max > into->max ? more->max : into->max;
}

static void open_leaf(double *leaf, size_t width)
{
    memset(leaf, 0, MIN * width * sizeof *leaf);
    for (size_t j = 0; j < width; j++) {
        leaf[MIN * width + j] = INFINITY;
        leaf[MAX * width + j] = -INFINITY;
    }
}

/* Gives each column that has none yet its first value as origin. Returns whether all have one. */
static bool find_origins(double *leaf, const double *row, const double *prescales, size_t width)
{
    bool all = true;
    for (size_t j = 0; j < width; j++) {
        if (leaf[COUNT * width + j] > 0)
            continue;
        if (isfinite(row[j]))
            leaf[ORIGIN * width + j] = row[j] * prescales[j];
        else
            all = false;
    }
    return all;
}

static __attribute__((noinline)) void
add_row(const double *restrict row, const double *restrict prescales, const double *restrict origin,
        double *restrict count, double *restrict sum, double *restrict squares,
        double *restrict min, double *restrict max, size_t width)
{
    for (size_t j = 0; j < width; j++) {
        double x = row[j] + (row[j] - row[j]); /* NaN for any gap */
        double offset = x * prescales[j] - origin[j];
        double present = x == x ? 1 : 0;
        offset = x == x ? offset : 0;
        count[j] += present;
        sum[j] += offset;
        squares[j] += offset * offset;
        min[j] = x < min[j] ? x : min[j];
        max[j] = x > max[j] ? x : max[j];
    }
}

static void close_leaf(const double *leaf, size_t width, struct moments *chunk)
{
    for (size_t j = 0; j < width; j++) {
        const double *field = leaf + j;
        struct moments moments = {field[COUNT * width], field[ORIGIN * width],
                                  field[SUM * width],   field[SQUARES * width],
                                  field[MIN * width],   field[MAX * width]};
        moments.squares -= moments.count > 0 ? moments.sum * moments.sum / moments.count : 0;
        merge(&chunk[j], &moments);
    }
}

/* As add_row for a whole leaf, in the same order, but with the sums in registers. It fails if it
 * meets a gap. */
static ALSO_FOR_AVX2 bool add_leaf(double *leaf, const double *rows, const double *prescales,
                                   size_t width)
{
    bool finite = true;
    for (size_t j = 0; j < width && finite; j += VECTOR_LANES) {
        double_vector prescale = VECTOR_AT(prescales + j), origin = VECTOR_AT(rows + j) * prescale;
        double_vector sum = {0}, squares = {0}, min = VECTOR_AT(rows + j) + 0.0, max = min;
        for (size_t i = 0; i < LEAF_ROWS; i++) {
            double_vector x = VECTOR_AT(rows + i * width + j) + 0.0, offset = x * prescale - origin;
            mask_vector lower = x<min, higher = x> max;
            sum += offset;
            squares += offset * offset;
            min = (double_vector)(((mask_vector)x & lower) | ((mask_vector)min & ~lower));
            max = (double_vector)(((mask_vector)x & higher) | ((mask_vector)max & ~higher));
        }
        for (size_t lane = 0; lane < min_size(VECTOR_LANES, width - j); lane++) {
            double fields[LEAF_FIELDS] = {LEAF_ROWS,     origin[lane], sum[lane],
                                          squares[lane], min[lane],    max[lane]};
            for (size_t field = 0; field < LEAF_FIELDS; field++)
                leaf[field * width + j + lane] = fields[field];
            finite &= isfinite(sum[lane]);
        }
    }
    return finite;
}

/* Adds rows that lie in one leaf. */
static void add_rows(const struct pass *pass, const double *rows, int64_t position, size_t count,
                     double *leaf)
{
    size_t width = pass->width;
    if (count == LEAF_ROWS && add_leaf(leaf, rows, pass->prescales, width))
        return;
    if (position % LEAF_ROWS == 0)
        open_leaf(leaf, width);
    bool anchored = false;
    for (const double *row = rows; row < rows + count * width; row += width) {
        anchored = anchored || find_origins(leaf, row, pass->prescales, width);
        add_row(row, pass->prescales, leaf + ORIGIN * width, leaf + COUNT * width,
                leaf + SUM * width, leaf + SQUARES * width, leaf + MIN * width, leaf + MAX * width,
                width);
    }
}

/* Most leaves of measurements lie within what earlier rows have shown, and are passed over. */
static void add_patterns(const struct pass *pass, const double *values, const int64_t *rows,
                         size_t count, const double *leaf, struct moments *chunk)
{
    size_t width = pass->width;
    for (size_t j = 0; j < width; j++) {
        double min = leaf[MIN * width + j], max = leaf[MAX * width + j];
        struct pattern *pattern = &patterns_of(pass, chunk)[j];
        if (!pattern_covers(&patterns_of(pass, pass->totals)[j], min, max) &&
            !pattern_covers(pattern, min, max))
            farout_pattern_add(pattern, values + j, width, rows, count);
    }
}

static void add_block(const struct pass *pass, const struct block *block, double *leaf,
                      struct moments *chunk)
{
    int64_t position = pass->source->origin + block->first;
    for (size_t done = 0, count; done < block->count; done += count) {
        const double *values = block->values + done * pass->width;
        count = min_size(block->count - done, LEAF_ROWS - (size_t)position % LEAF_ROWS);
        add_rows(pass, values, position, count, leaf);
        if (pass->finds_patterns)
            add_patterns(pass, values, block->rows + done, count, leaf, chunk);
        position += (int64_t)count;
        if (position % LEAF_ROWS == 0 || position == pass->source->all_positions)
            close_leaf(leaf, pass->width, chunk);
    }
}

/* Merges chunks into the total, and empties them. */
static void fold(const struct pass *pass, struct moments *chunks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct moments *chunk = chunks + i * pass->chunk_size;
        for (size_t j = 0; j < pass->width; j++)
            merge(&pass->totals[j], &chunk[j]);
        for (size_t j = 0; pass->finds_patterns && j < pass->width; j++)
            farout_pattern_merge(&patterns_of(pass, pass->totals)[j], &patterns_of(pass, chunk)[j]);
    }
    memset(chunks, 0, count * pass->chunk_size * sizeof *chunks);
}

static farout_status visit(void *context, const struct block *block, farout_error *error)
{
    (void)error;
    const struct pass *pass = context;
    add_block(pass, block, pass->leaves + block->worker * pass->leaf_size,
              pass->chunks + block->place * pass->chunk_size);
    return FAROUT_OK;
}

static farout_status end_round(void *context, size_t chunks, farout_error *error)
{
    const struct pass *pass = context;
    if (comm_rank(pass->source->comm) == 0) {
        fold(pass, pass->chunks, chunks);
        return FAROUT_OK;
    }
    size_t bytes = chunks * pass->chunk_size * sizeof *pass->chunks;
    FAROUT_TRY(farout_spill_append(pass->kept, pass->chunks, bytes, error));
    memset(pass->chunks, 0, bytes);
    return FAROUT_OK;
}

/* For rows of a chunk that other ranks have part of. */
static farout_status visit_edge(void *context, const struct block *block, farout_error *error)
{
    (void)error;
    const struct pass *pass = context;
    int64_t end = pass->source->origin + block->first + (int64_t)block->count;
    add_block(pass, block, pass->open_leaf, pass->open_chunk);
    if (end % CHUNK_ROWS == 0 || end == pass->source->all_positions)
        fold(pass, pass->open_chunk, 1);
    return FAROUT_OK;
}

/* Adds this shard to the total: the rows before its first whole chunk, the whole chunks that were
 * kept, and the rows after them. */
static farout_status take_turn(struct table *table, struct pass *pass, struct range body,
                               farout_error *error)
{
    struct visitor edge = {.context = pass, .visit = visit_edge};
    size_t each = pass->chunk_size * sizeof *pass->chunks, size = (size_t)pass->kept->size;
    if (body.first > 0)
        FAROUT_TRY(farout_scan_range(table, (struct range){0, body.first}, &edge, error));
    for (size_t done = 0, bytes; done < size; done += bytes) {
        bytes = min_size(size - done, pass->round_chunks * each);
        FAROUT_TRY(farout_spill_read(pass->kept, (int64_t)done, pass->chunks, bytes, error));
        fold(pass, pass->chunks, bytes / each);
    }
    struct range tail = {body.end, table->source.positions};
    return range_length(tail) > 0 ? farout_scan_range(table, tail, &edge, error) : FAROUT_OK;
}

/* The positions of the chunks that lie wholly in this shard. */
static struct range find_body(const struct source *source)
{
    size_t origin = (size_t)source->origin, end = origin + (size_t)source->positions;
    size_t first = min_size(round_up(origin, CHUNK_ROWS), end);
    if (end < (size_t)source->all_positions)
        end = max_size(end - end % CHUNK_ROWS, first);
    return (struct range){(int64_t)(first - origin), (int64_t)(end - origin)};
}

static farout_status measure(struct table *table, struct pass *pass, farout_error *error)
{
    struct comm *comm = table->source.comm;
    struct range body = find_body(&table->source);
    size_t carried = pass->chunk_size * CARRIED * sizeof *pass->totals;
    memset(pass->totals, 0, carried);
    farout_spill_start(pass->kept, table->job, farout_budget_limit(table->job->budget) / 16);
    struct visitor visitor = {.phase = "measuring columns",
                              .context = pass,
                              .visit = visit,
                              .end_round = end_round,
                              .round_chunks = pass->round_chunks,
                              .state = pass->totals,
                              .state_bytes = pass->chunk_size * sizeof *pass->totals,
                              .log = pass->kept,
                              .digest = DIGEST_SUMMARY};
    for (size_t j = 0; j < pass->width; j++)
        visitor.digest = digest_add(visitor.digest, double_bits(pass->prescales[j]));
    farout_status status = farout_scan_range(table, body, &visitor, error);
    for (size_t rank = 0; rank < comm_ranks(comm) && status == FAROUT_OK; rank++) {
        if (rank == comm_rank(comm))
            status = take_turn(table, pass, body, error);
        if (status == FAROUT_OK)
            status = farout_comm_broadcast(comm, rank, pass->totals, carried, error);
    }
    farout_spill_end(pass->kept);
    return status;
}

static double prescale_for(const struct moments *total)
{
    double largest = fmax(fabs(total->min), fabs(total->max));
    if (largest == 0 || (largest >= SMALLEST_PLAIN && largest <= LARGEST_PLAIN))
        return 1;
    return ldexp(1, (int)fmin(fmax(-ilogb(largest), DBL_MIN_EXP), DBL_MAX_EXP - 1));
}

static farout_status run(struct table *table, struct pass *pass, bool need_moments,
                         struct summary *summaries, farout_error *error)
{
    struct job *job = table->job;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->prescales, pass->width + VECTOR_LANES, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->leaves, job->threads * pass->leaf_size, error));
    FAROUT_TRY(
        FAROUT_ALLOCATE(job->budget, pass->chunks, pass->round_chunks * pass->chunk_size, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, pass->totals, CARRIED * pass->chunk_size, error));
    pass->open_chunk = pass->totals + pass->chunk_size;
    pass->open_leaf = (double *)(pass->open_chunk + pass->chunk_size);
    for (size_t j = 0; j < pass->width; j++)
        pass->prescales[j] = 1;
    FAROUT_TRY(measure(table, pass, error));

    bool extreme = false;
    for (size_t j = 0; j < pass->width; j++) {
        pass->prescales[j] = prescale_for(&pass->totals[j]);
        extreme |= pass->prescales[j] != 1 && j >= table->categorical_count;
    }
    bool again = extreme && need_moments;
    if (again)
        FAROUT_TRY(measure(table, pass, error));
    for (size_t j = 0; j < pass->width; j++) {
        const struct moments *total = &pass->totals[j];
        struct summary *summary = &summaries[j];
        *summary = (struct summary){.count = (int64_t)total->count,
                                    .min = NAN,
                                    .max = NAN,
                                    .prescale = pass->prescales[j],
                                    .mean = NAN,
                                    .deviation = NAN};
        if (pass->finds_patterns)
            summary->pattern = patterns_of(pass, pass->totals)[j];
        if (total->count == 0)
            continue;
        summary->min = total->min;
        summary->max = total->max;
        if (again || summary->prescale == 1) {
            summary->mean = total->origin + total->sum / total->count;
            summary->deviation = sqrt(fmax(total->squares, 0) / total->count);
        }
    }
    return FAROUT_OK;
}

farout_status farout_summarise(struct table *table, bool need_moments, struct summary *summaries,
                               farout_error *error)
{
    struct budget *budget = table->job->budget;
    size_t width = table->used_count, threads = table->job->threads;
    size_t chunks = divide_up((size_t)table->source.positions, CHUNK_ROWS);
    bool finds_patterns = table->gaps == GAPS_KEEP && has_own_columns(&table->source);
    size_t size =
        width +
        (finds_patterns ? divide_up(width * sizeof(struct pattern), sizeof(struct moments)) : 0);
    size_t room = farout_budget_limit(budget) / 8 / (size * sizeof(struct moments));
    struct pass pass = {
        .width = width,
        .round_chunks = clamp_size(room, 1, min_size(chunks, CHUNKS_PER_THREAD * threads)),
        .leaf_size = round_up(LEAF_FIELDS * width, 16), /* no two share a cache line */
        .source = &table->source,
        .finds_patterns = finds_patterns,
        .chunk_size = size,
        .kept = &(struct spill_buffer){0}};

    farout_status status = run(table, &pass, need_moments, summaries, error);
    farout_release(pass.prescales);
    farout_release(pass.leaves);
    farout_release(pass.chunks);
    farout_release(pass.totals);
    return status;
}
