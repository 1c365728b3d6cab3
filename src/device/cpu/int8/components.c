/* Orthogonal iteration on the second moments of a sample of the rows' codes. */
#include "device/cpu/int8/components.h"

#include "device/cpu/int8/loops.h"

enum { ITERATIONS = 6, LANES = 16 };

/* A share of the mean variance, added to keep the axes independent when the rows are not. */
#define RIDGE 1e-3F
#define MOST_NORM_SQUARE 1.01

static void multiply_rows(void *context, size_t first, size_t end, struct int8_scratch *scratch)
{
    const struct matrix_product *whole = context;
    struct matrix_product part = *whole;
    part.left += first * part.left_row_stride;
    part.result += first * part.width;
    scratch->kernels->product(&part, end - first);
}

static farout_status multiply(struct int8_cpu *cpu, struct matrix_product product, size_t rows,
                              farout_error *error)
{
    return farout_int8_for_ranges(cpu, rows, 4 * (size_t)PRODUCT_ROWS, multiply_rows, &product,
                                  error);
}

/* Each sampled row gets length 1, so that no extreme one decides the axes. */
static farout_status find_moments(struct int8_cpu *cpu, farout_error *error)
{
    const struct components *components = &cpu->components;
    size_t depth = cpu->depth, count = min_size(components->sample_rows, cpu->base.block_rows);
    for (size_t i = 0; i < count; i++) {
        size_t position = cpu->suspects[sample_member(cpu->base.block_rows, count, i, 0)];
        float weight = 1 / sqrtf((float)cpu->rows[position].square + 1);
        for (size_t j = 0; j < depth; j++)
            components->sample[i * depth + j] = weight * (float)cpu->codes[position * depth + j];
    }
    struct matrix_product moments = {.left = components->sample,
                                     .left_row_stride = 1,
                                     .left_column_stride = depth,
                                     .right = components->sample,
                                     .terms = count,
                                     .width = depth,
                                     .result = components->moments};
    FAROUT_TRY(multiply(cpu, moments, depth, error));
    for (size_t j = 0; j < depth; j++)
        components->moments[j * depth + j] += RIDGE * (float)count / (float)depth;
    return FAROUT_OK;
}

static double dot(const float *a, const float *b, size_t count)
{
    double lanes[LANES] = {0}, sum = 0;
    for (size_t j = 0; j < count; j += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += (double)a[j + lane] * b[j + lane];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* Modified Gram-Schmidt. */
static void orthonormalize(float *vectors, size_t count, size_t depth)
{
    for (float *vector = vectors; vector < vectors + count * depth; vector += depth) {
        for (const float *earlier = vectors; earlier < vector; earlier += depth) {
            float along = (float)dot(vector, earlier, depth);
            for (size_t j = 0; j < depth; j++)
                vector[j] -= along * earlier[j];
        }
        float inverse = (float)(1 / sqrt(dot(vector, vector, depth)));
        for (size_t j = 0; j < depth; j++)
            vector[j] *= inverse;
    }
}

/* By Gershgorin's theorem, no less than the square of the most that projecting lengthens a vector.
 * NaN if any component is. */
static double norm_square(const float *vectors, size_t count, size_t depth)
{
    double most = 0;
    for (size_t a = 0; a < count && !isnan(most); a++) {
        double sum = 0;
        for (size_t b = 0; b < count; b++)
            sum += fabs(dot(vectors + a * depth, vectors + b * depth, depth));
        most = sum < most ? most : sum;
    }
    return most;
}

static void fill_randomly(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(int16_t)random_bits(i);
}

/* Replaces the first `count` vectors by the rows of a product, made orthonormal. */
static farout_status replace_vectors(struct int8_cpu *cpu, const float *left, const float *right,
                                     size_t terms, size_t count, farout_error *error)
{
    const struct components *components = &cpu->components;
    size_t depth = cpu->depth;
    struct matrix_product product = {left, terms, 1, right, terms, depth, components->sample};
    FAROUT_TRY(multiply(cpu, product, count, error));
    orthonormalize(memcpy(components->vectors, product.result, count * depth * sizeof(float)),
                   count, depth);
    return FAROUT_OK;
}

static void write_axes(const struct int8_cpu *cpu, size_t count, double factor)
{
    const struct components *components = &cpu->components;
    for (size_t c = 0; c < count; c++)
        for (size_t j = 0; j < cpu->depth; j++)
            components->axes[j * count + c] =
                (float)(factor * components->vectors[c * cpu->depth + j]);
}

farout_status farout_int8_find_components(struct int8_cpu *cpu, farout_error *error)
{
    const struct components *components = &cpu->components;
    FAROUT_TRY(find_moments(cpu, error));
    fill_randomly(components->vectors, components->count * cpu->depth);
    for (size_t iteration = 0; iteration < ITERATIONS; iteration++)
        FAROUT_TRY(replace_vectors(cpu, components->vectors, components->moments, cpu->depth,
                                   components->count, error));
    write_axes(cpu, components->count, 1);
    return FAROUT_OK;
}

farout_status farout_int8_mix_components(struct int8_cpu *cpu, size_t count, bool *usable,
                                         farout_error *error)
{
    const struct components *components = &cpu->components;
    fill_randomly(components->moments, count * count);
    FAROUT_TRY(replace_vectors(cpu, components->moments, components->vectors, count, count, error));
    /* A random mix can be nearly dependent, and then one pass leaves large rounding errors. */
    orthonormalize(components->vectors, count, cpu->depth);

    /* Rounding the scaled entries adds less than 2^-24 sqrt(their count) to the norm. */
    double square = norm_square(components->vectors, count, cpu->depth);
    write_axes(cpu, count, (1 - 0x1p-16) / sqrt(square));
    *usable = square < MOST_NORM_SQUARE;
    return FAROUT_OK;
}
