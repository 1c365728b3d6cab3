/* The int8 filter is several times quicker per pair than the others, but it rounds every row around
 * one centre, and skips no cell. So it suits rows whose neighbours are not much nearer than the
 * rest, as embeddings' are. Where they are much nearer, cells skip most pairs, and a rounding error
 * that large would let too many through. */
#include "device/row_profile.h"

#include "device/gpu/drivers.h"
#include "job/settings/device.h"
#include "metric/filter.h"

#include <stdlib.h>

enum { LEAST_COLUMNS = 64, LEAST_ROWS = 2048, LEAST_GPU_ROWS = 10000, MOST_K = 256, LANES = 16 };

#define CLOSE_ERRORS 8 /* the filter cannot tell apart rows within so many rounding errors */
#define MOST_CLOSE_PAIRS 0.01

/* Contrast is a row's nearest distance in the sample over the mean distance. Embeddings have about
 * 0.8, and rows on curved sheets about 0.5. Very wide rows cost so much to put in cells that the
 * int8 filter is quicker even for those. */
#define DIFFUSE_CONTRAST 0.62
#define VERY_WIDE_CONTRAST 0.45
enum { VERY_WIDE_COLUMNS = 256 };

static bool filter_is(const char *name)
{
    const char *forced = getenv("FAROUT_FILTER");
    return forced && strcmp(forced, name) == 0;
}

/* A thread's tile, or the sample itself, must be a small part of the budget. */
static bool has_room(const struct job *job, const struct table_shape *shape)
{
    return farout_budget_available(job->budget) / 16 >
           max_size(PROFILE_ROWS, 16 * job->threads) * shape->columns * sizeof(double);
}

static bool may_suit_int8(const struct job *job, const struct table_shape *shape, size_t k)
{
    if (!metric_is_quadratic(job->metric) || shape->columns > INT8_MOST_COLUMNS ||
        filter_is("cells"))
        return false;
    return filter_is("int8") ||
           (shape->columns >= LEAST_COLUMNS && shape->rows >= LEAST_ROWS && k <= MOST_K);
}

bool farout_profile_matters(const struct job *job, const struct table_shape *shape, size_t k)
{
    if (may_suit_int8(job, shape, k))
        return filter_is("int8") || has_room(job, shape);
    return job->device->kind == DEVICE_AUTO && shape->rows >= LEAST_GPU_ROWS &&
           has_room(job, shape) && farout_drivers_have_file(GPU_FILES);
}

/* The sample's mean, and the scale that brings its farthest value near 1. */
static struct int8_frame frame_of(const struct profile_sample *sample, struct metric metric)
{
    size_t columns = sample->shape.columns;
    farout_type type = sample->shape.type;
    double largest = 0;
    for (size_t j = 0; j < columns; j++) {
        double mean = 0;
        for (size_t i = 0; i < sample->count; i++)
            mean += value_at(sample->values, type, i * columns + j) / (double)sample->count;
        double most = type == FAROUT_FLOAT32 ? FLT_MAX : DBL_MAX;
        mean = max_real(min_real(mean, most), -most);
        sample->centre[j] = type == FAROUT_FLOAT32 ? (float)mean : mean;
        for (size_t i = 0; i < sample->count; i++)
            largest =
                max_real(largest, fabs(value_at(sample->values, type, i * columns + j) - mean));
    }
    /* The scale must suit the rows' type, and keep the metric's own underflow out of the filter's
     * range. A cosine distance underflows long before a Euclidean one. */
    double limit = type == FAROUT_FLOAT64 && metric.kind == METRIC_EUCLIDEAN ? 0x1p900 : 0x1p100;
    return (struct int8_frame){sample->centre,
                               unit_scale(min_real(max_real(largest, 1 / limit), limit))};
}

static double distance_of(const float *a, const float *b, size_t columns)
{
    float sums[LANES] = {0};
    size_t j = 0;
    for (; j + LANES <= columns; j += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += (a[j + lane] - b[j + lane]) * (a[j + lane] - b[j + lane]);
    double sum = 0;
    for (; j < columns; j++)
        sum += (a[j] - b[j]) * (a[j] - b[j]);
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sqrt(sum);
}

/* Writes a row's point, and returns about what its rounding error would be; 0 if it is out of
 * range. */
static double make_point(const struct profile_sample *sample, struct int8_frame frame, size_t row)
{
    size_t columns = sample->shape.columns;
    float largest = 0, *point = sample->points + row * columns;
    for (size_t j = 0; j < columns; j++) {
        point[j] = (float)((value_at(sample->values, sample->shape.type, row * columns + j) -
                            frame.centre[j]) *
                           frame.scale);
        largest = fabsf(point[j]) > largest ? fabsf(point[j]) : largest;
    }
    return int8_step(largest, INT8_MAX) * sqrt((double)columns / 12);
}

struct row_profile farout_profile_of(const struct job *job, const struct profile_sample *sample,
                                     size_t k)
{
    bool allowed = may_suit_int8(job, &sample->shape, k);
    struct row_profile profile = {.suits_int8 = allowed && filter_is("int8"),
                                  .has_directions = sample->has_directions,
                                  .frame = frame_of(sample, job->metric)};
    if (profile.suits_int8 || sample->count < PROFILE_ROWS / 4)
        return profile;
    size_t count = sample->count, columns = sample->shape.columns, close_pairs = 0;
    double errors[PROFILE_ROWS], nearest[PROFILE_ROWS], all_distances = 0, all_nearest = 0;
    for (size_t a = 0; a < count; a++) {
        errors[a] = make_point(sample, profile.frame, a);
        if (errors[a] == 0)
            return profile;
        nearest[a] = INFINITY;
        for (size_t b = 0; b < a; b++) {
            double distance =
                distance_of(sample->points + a * columns, sample->points + b * columns, columns);
            close_pairs += distance < CLOSE_ERRORS * (errors[a] + errors[b]);
            all_distances += distance;
            nearest[a] = min_real(nearest[a], distance);
            nearest[b] = min_real(nearest[b], distance);
        }
    }
    for (size_t a = 0; a < count; a++)
        all_nearest += nearest[a];
    double pairs = (double)count * ((double)count - 1) / 2;
    double contrast = all_nearest / (double)count / (all_distances / pairs);
    profile.is_diffuse = contrast >= DIFFUSE_CONTRAST;
    profile.suits_int8 =
        allowed && (double)close_pairs <= MOST_CLOSE_PAIRS * pairs &&
        (profile.is_diffuse || (columns >= VERY_WIDE_COLUMNS && contrast >= VERY_WIDE_CONTRAST));
    return profile;
}
