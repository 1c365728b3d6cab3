/* Turns rows into float32 points with no float64 hardware. The difference of two values is taken in
 * 64-bit integers and only then scaled and rounded, so it is good to 2^-24 however large they are,
 * as on a device that subtracts in float64. What is below 2^-63 after scaling may be lost. */

#define GROUP (SIDE * SIDE)
#define TILE (SIDE * LANE_ROWS)
#define WHOLE_GROUP __attribute__((reqd_work_group_size(GROUP, 1, 1)))

/* mantissa * 2^exponent */
struct number {
    long mantissa;
    int exponent;
};

enum { ZERO_EXPONENT = -4096 };

struct row {
    global const void *values;
    bool is_float64;
};

/* Decodes a float. The mantissa's top bit goes to bit 61, which leaves room to subtract. */
static inline struct number number_of(ulong bits, int fraction_bits, int exponent_bits)
{
    int field = bits >> fraction_bits & ((1 << exponent_bits) - 1);
    long size = (bits & ((1UL << fraction_bits) - 1)) | (ulong)(field > 0) << fraction_bits;
    int shift = (int)clz(size) - 2, bias = (1 << (exponent_bits - 1)) - 1 + fraction_bits;
    size <<= shift;
    return (struct number){bits >> (fraction_bits + exponent_bits) ? -size : size,
                           size ? max(field, 1) - bias - shift : ZERO_EXPONENT};
}

static inline struct number float64_number(ulong bits)
{
    return number_of(bits, 52, 11);
}

static inline struct number value_of(struct row row, uint column)
{
    return row.is_float64 ? float64_number(((global const ulong *)row.values)[column])
                          : number_of(((global const uint *)row.values)[column], 23, 8);
}

/* Exact where the two nearly cancel, and otherwise good to 2^-59. */
static inline struct number difference(struct number a, struct number b)
{
    int exponent = max(a.exponent, b.exponent);
    return (struct number){(a.mantissa >> min(exponent - a.exponent, 63)) -
                               (b.mantissa >> min(exponent - b.exponent, 63)),
                           exponent};
}

/* number * 2^exponent; or, if that is 2^60 or more, some value that large. */
static inline float scaled(struct number number, int exponent)
{
    return (float)number.mantissa *
           as_float((clamp(number.exponent + exponent, -126, 60) + 127) << 23);
}

static inline float offset_of(struct row row, global const ulong *origin, uint column, int exponent)
{
    float offset =
        scaled(difference(value_of(row, column), float64_number(origin[column])), exponent);
    return clamp(offset, -POINT_LIMIT, POINT_LIMIT);
}

static inline global const void *values_at(struct block_params block, global const uint *values,
                                           uint position)
{
    return values + (size_t)position * block.columns * (1 + block.is_float64);
}

static inline struct row row_at(struct block_params block, global const uint *values, uint position)
{
    return (struct row){values_at(block, values, position), block.is_float64};
}

/* Query `index` of a batch is a float64 row of its own, or a suspect. */
static inline global const void *query_at(struct block_params block, struct search_params search,
                                          global const uint *values, global const uint *order,
                                          global const uint *suspects, global const ulong *queries,
                                          uint index)
{
    if (search.purpose == TIGHTEN)
        return queries + (size_t)index * block.columns;
    return values_at(block, values, order[suspects[search.first_suspect + index]]);
}

static inline bool queries_are_float64(struct block_params block, struct search_params search)
{
    return search.purpose == TIGHTEN || block.is_float64;
}

/* The squared distances on the map from a row to up to MAX_FANOUT centres, which are stored a
 * column after another. Returns the row's own squared length. */
static inline float measure(struct block_params block, struct row row, global const ulong *origin,
                            global const float *centres, uint stride, uint count, float *squares)
{
    float16 sums[MAX_FANOUT / CENTRE_PADDING] = {0};
    float length = 0;
    for (uint j = 0; j < block.columns; j++, centres += stride) {
        float x = offset_of(row, origin, j, block.map_exponent);
        length += x * x;
#pragma unroll
        for (uint run = 0; run < MAX_FANOUT / CENTRE_PADDING; run++) {
            if (run * CENTRE_PADDING < count) {
                float16 offsets = x - vload16(run, centres);
                sums[run] += offsets * offsets;
            }
        }
    }
#pragma unroll
    for (uint run = 0; run < MAX_FANOUT / CENTRE_PADDING; run++)
        vstore16(sums[run], run, squares);
    return length;
}
