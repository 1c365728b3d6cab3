/* The method of signatures (SUBSCALE). The range of signatures is cut into enough slices for each
 * slice's hash table to fit. A lane passes over all the units twice for each slice: to count, and
 * to confirm. The host's lanes take different slices, and a GPU's threads take different units. */
#include "device/units/signatures.h"

#include "clustering/subspace/search.h"

#include <math.h>

#define LOAD_FACTOR 0.6

enum {
    HOST_UNITS = 1 << 21,     /* in one run, so that it lasts some tens of milliseconds */
    DEVICE_RUN = 256,         /* units for one thread */
    DEVICE_WAVES = 16,        /* of all its threads, in one run */
    MAX_FIND_WORDS = 1 << 18, /* for the output of one run */
    MIN_ENTRIES = 1024,       /* of a table */
    PLAN_WORDS = 64,
    HOST_PROBE_STEPS = 32 /* a core waits for memory at each look into the table */
};

struct schedule {
    struct unit_search *search;
    struct hash_plan plan;
    uint64_t *chunks, units;
    size_t lanes;
    atomic_size_t next_slice;
};

struct hash_lane {
    struct schedule *schedule;
    struct unit_lane lane;
    struct hash_plan *plan;
};

/* ---- Numbering the units ---- */

static void fill_binomials(uint64_t *binomials, size_t largest, size_t members)
{
    size_t pitch = members + 1;
    for (size_t n = 0; n <= largest; n++) {
        uint64_t *line = binomials + n * pitch;
        line[0] = 1;
        for (size_t k = 1; k <= members && n > 0; k++)
            if (__builtin_add_overflow((line - pitch)[k - 1], (line - pitch)[k], &line[k]))
                line[k] = UINT64_MAX;
    }
}

static farout_status upload_chunks(struct schedule *schedule, farout_error *error)
{
    const struct unit_index *index = schedule->search->index;
    struct unit_shape shape = index->shape;
    size_t cells = index_cells(index), pitch = shape.members + 1;
    size_t count = cells + 1 + (index->largest_chunk + 1) * pitch;
    FAROUT_TRY(FAROUT_ALLOCATE(index->job->budget, schedule->chunks, count, error));
    uint64_t *before = schedule->chunks, *binomials = before + cells + 1;
    fill_binomials(binomials, index->largest_chunk, shape.members);

    const uint64_t *units_among = binomials + shape.members;
    const uint32_t *high = ranks_at(index->words, shape).high;
    for (size_t column = 0; column < shape.columns; column++) {
        for (size_t place = 0; place < shape.rows; place++, high++, before++) {
            size_t size = *high - place, pivot = place > 0 ? high[-1] - place : 0;
            before[1] = before[0] + units_among[size * pitch] - units_among[pivot * pitch];
        }
    }
    schedule->units = *before;
    struct unit_device *device = schedule->search->device;
    return device->ops->share(device, BLOCK_CHUNKS, schedule->chunks, count * sizeof *before,
                              error);
}

/* ---- Slices ---- */

/* The steps that one pass over one slice spends in the table, beyond its one step for each unit. */
static double probing_steps(const struct schedule *schedule, double slices)
{
    return schedule->search->device->on_host ? HOST_PROBE_STEPS * (double)schedule->units / slices
                                             : 0;
}

static farout_status plan_slices(struct schedule *schedule, farout_error *error)
{
    struct unit_search *search = schedule->search;
    const struct unit_device *device = search->device;
    struct hash_plan *plan = &schedule->plan;
    size_t host_bytes = farout_budget_available(search->job->budget) / 2; /* the rest for groups */
    size_t lanes = device->on_host ? farout_threads_within(search->job, 64 * KIB, SIZE_MAX) : 1;
    size_t bytes = device->on_host ? host_bytes / lanes : farout_search_lane_bytes(device, 1);
    size_t words = min_size(bytes / sizeof(uint32_t), UINT32_MAX);
    size_t room = min_size(min_size(words, host_bytes / sizeof(uint32_t)) / 8, MAX_FIND_WORDS);
    room += FIND_WORDS + plan->shape.columns + plan->shape.members;
    plan->finds = (struct finds){PLAN_WORDS, (uint32_t)room, 0};
    plan->table = (uint32_t)(PLAN_WORDS + room);

    double most = (double)max_size(words - min_size(plan->table, words), MIN_ENTRIES);
    double needed = (double)schedule->units / LOAD_FACTOR + MIN_ENTRIES;
    double slices = (double)lanes * ceil(needed / most / (double)lanes);
    double pass_steps = (double)schedule->units + probing_steps(schedule, slices);
    search->estimated_steps = slices > UINT32_MAX ? INFINITY : 2 * slices * pass_steps;
    FAROUT_TRY(farout_limits_check_slices(search->index, device->on_host, slices,
                                          search->estimated_steps, error));
    plan->entries = (uint32_t)ceil(needed / slices);
    plan->slices = (uint32_t)slices;
    search->slices = plan->slices;
    schedule->lanes = lanes;
    return FAROUT_OK;
}

/* Hashes every unit. A run whose output does not fit is repeated in smaller parts. */
static farout_status hash_pass(struct hash_lane *lane, farout_error *error)
{
    struct unit_search *search = lane->schedule->search;
    struct unit_device *device = search->device;
    struct hash_plan *plan = lane->plan;
    size_t units = lane->schedule->units;
    size_t most = device->on_host ? HOST_UNITS : device->threads * DEVICE_WAVES * DEVICE_RUN;
    for (size_t first = 0, wanted = most; first < units && !search->failed;) {
        size_t count = min_size(wanted, units - first);
        plan->first = first;
        plan->end = first + count;
        plan->run = device->on_host ? count : clamp_size(count / device->threads, 1, DEVICE_RUN);
        plan->finds.used = 0;
        FAROUT_TRY(farout_search_run(device, lane->lane, KERNEL_HASH, sizeof *plan,
                                     (uint32_t)divide_up(count, plan->run), error));
        if (plan->finds.used > plan->finds.room) {
            wanted = divide_up(count, 4);
            continue;
        }
        if (plan->finds.used < plan->finds.room / 2)
            wanted = min_size(2 * wanted, most);
        first += count;
        search->steps += count;
        FAROUT_TRY(farout_search_collect(search, device, lane->lane, plan->finds, error));
        farout_monitor_advance(search->job->monitor, (int64_t)count);
    }
    search->steps += (uint64_t)probing_steps(lane->schedule, plan->slices);
    return FAROUT_OK;
}

static farout_status hash_slices(struct hash_lane *lane, farout_error *error)
{
    struct schedule *schedule = lane->schedule;
    struct unit_device *device = schedule->search->device;
    struct hash_plan *plan = lane->plan;
    *plan = schedule->plan;
    FAROUT_TRY(
        device->ops->open_lane(device, lane->lane, (size_t)plan->table + plan->entries, error));
    for (size_t slice;
         !schedule->search->failed && (slice = schedule->next_slice++) < plan->slices;) {
        FAROUT_TRY(device->ops->clear(device, lane->lane, plan->table, plan->entries, error));
        plan->slice = (uint32_t)slice;
        plan->confirming = 0;
        FAROUT_TRY(hash_pass(lane, error));
        plan->confirming = 1;
        FAROUT_TRY(hash_pass(lane, error));
    }
    return FAROUT_OK;
}

static farout_status run_lane(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)worker;
    struct schedule *schedule = context;
    struct unit_search *search = schedule->search;
    struct hash_lane lane = {schedule, .lane.index = item};
    size_t words = schedule->plan.table;
    words += search->device->on_host ? schedule->plan.entries : 0;
    farout_status status = FAROUT_ALLOCATE(search->job->budget, lane.lane.host, words, error);
    lane.plan = (struct hash_plan *)lane.lane.host;
    if (status == FAROUT_OK)
        status = hash_slices(&lane, error);
    if (status != FAROUT_OK)
        search->failed = true;
    farout_release(lane.lane.host);
    return status;
}

static farout_status hash_all(struct schedule *schedule, farout_error *error)
{
    struct job *job = schedule->search->job;
    FAROUT_TRY(upload_chunks(schedule, error));
    FAROUT_TRY(plan_slices(schedule, error));
    double total = 2.0 * schedule->plan.slices * (double)schedule->units;
    farout_monitor_phase(job->monitor, "hashing", "signatures",
                         total < 0x1p63 ? (int64_t)total : 0);
    return farout_workers_run(job->workers, schedule->lanes, run_lane, schedule, error);
}

farout_status farout_search_signatures(struct unit_search *search, uint64_t key_mask,
                                       farout_error *error)
{
    _Static_assert(sizeof(struct hash_plan) <= PLAN_WORDS * sizeof(uint32_t), "the plan fits");
    const struct unit_index *index = search->index;
    if (index->shape.members > MOST_MEMBERS)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--method signatures takes a --tau of at most %d", MOST_MEMBERS - 1);
    if (index->units >= 0x1p63)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "--method signatures cannot number %s units",
                           farout_count_text(index->units).text);
    struct schedule schedule = {search, .plan = {.key_mask = key_mask, .shape = index->shape}};
    farout_status status = hash_all(&schedule, error);
    farout_release(schedule.chunks);
    return status;
}
