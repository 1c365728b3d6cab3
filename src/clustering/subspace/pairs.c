/* The method of pairs. Each lane has a host thread, which takes anchors until it has a batch of
 * pairs, has the device search below each pair, and adds the units found to the groups. */
#include "clustering/subspace/pair_batch.h"
#include "clustering/subspace/search.h"

#define MAX_LANE_BYTES (2 * GIB) /* on a device, unless one walker needs more */

enum {
    /* A walker's steps in one run of the kernel, which then lasts some tens of milliseconds. */
    HOST_ALLOWANCE = 1 << 22,
    DEVICE_ALLOWANCE = 1 << 16,
    /* A batch's capacity. The host's fits its caches, and a device's keeps all walkers busy. */
    HOST_WINDOWS = 1 << 12,
    DEVICE_WINDOWS = 1 << 21,
    /* Batches whose slots are larger than this get fewer walkers. */
    TYPICAL_SLOT_WORDS = 1 << 14
};

struct schedule {
    struct unit_search *search;
    struct unit_device *host;
    struct batch_capacity capacity;
    size_t lanes, lane_words; /* the most that each may have on the device */
    atomic_size_t next_anchor;
};

struct walk_lane {
    struct schedule *schedule;
    struct pair_batch batch;
    struct unit_lane lane;
    /* On the device */
    size_t most_walkers, slots, slot_room;
};

static bool fill_batch(struct walk_lane *lane, int64_t *progress)
{
    struct schedule *schedule = lane->schedule;
    struct pair_batch *batch = &lane->batch;
    size_t rows = batch->layout.shape.rows, anchor;
    farout_pair_batch_clear(batch);
    *progress = 0;
    /* Anchors without pairs take no room, but they do take time. */
    while (batch_has_room(batch) && batch->steps < (uint64_t)4 * DEVICE_WINDOWS &&
           !schedule->search->failed && (anchor = schedule->next_anchor++) < rows) {
        farout_pair_batch_add(batch, (uint32_t)anchor);
        *progress += (int64_t)(rows - 1 - anchor);
    }
    return batch->steps > 0;
}

/* Reruns the kernel until every pair has been taken and at most `left` walkers are unfinished. */
static farout_status run_walkers(struct walk_lane *lane, struct unit_device *device,
                                 uint32_t walkers, uint32_t left, farout_error *error)
{
    struct unit_search *search = lane->schedule->search;
    struct walk_plan *plan = lane->batch.plan;
    plan->allowance = device->on_host ? HOST_ALLOWANCE : DEVICE_ALLOWANCE;
    do {
        plan->finds.used = plan->steps_low = plan->steps_high = plan->unfinished = 0;
        FAROUT_TRY(
            farout_search_run(device, lane->lane, KERNEL_WALK, sizeof *plan, walkers, error));
        plan->resume = 1;
        search->steps += (uint64_t)plan->steps_high << 32 | plan->steps_low;
        FAROUT_TRY(farout_search_collect(search, device, lane->lane, plan->finds, error));
    } while ((plan->next_pair < plan->pair_count || plan->unfinished > left) && !search->failed);
    return FAROUT_OK;
}

/* Finishes the unfinished walkers on the host. A few heavy pairs, such as duplicate rows make,
 * would keep a few GPU threads busy for long, and a core is far quicker than one such thread. */
static farout_status finish_stragglers(struct walk_lane *lane, farout_error *error)
{
    struct unit_search *search = lane->schedule->search;
    struct unit_device *device = search->device;
    const struct walk_plan device_plan = *lane->batch.plan;
    lane->batch.plan->slots = lane->batch.layout.slots;
    for (size_t i = 0; i < device_plan.unfinished && !search->failed; i++) {
        size_t slot =
            device_plan.slots + (size_t)device_plan.stragglers[i] * device_plan.slot_words;
        FAROUT_TRY(device->ops->fetch(device, lane->lane, slot, device_plan.slot_words,
                                      lane->batch.layout.slots, error));
        FAROUT_TRY(run_walkers(lane, lane->schedule->host, 1, 0, error));
    }
    return FAROUT_OK;
}

static size_t largest_slot(const struct pair_batch *batch)
{
    struct unit_shape shape = batch->layout.shape;
    size_t words = 0;
    for (const struct pair *pair = batch->pairs; pair < batch->pairs + batch->plan->pair_count;
         pair++)
        words = max_size(
            words, slot_demand(shape, shape.rows - 1 - pair->partner, pair->width, pair->load));
    return words;
}

static farout_status walk_batch(struct walk_lane *lane, farout_error *error)
{
    struct unit_device *device = lane->schedule->search->device;
    const struct pair_batch *batch = &lane->batch;
    struct walk_plan *plan = batch->plan;
    if (device->on_host)
        return run_walkers(lane, device, 1, 0, error);
    plan->slots = (uint32_t)lane->slots;
    plan->slot_words = (uint32_t)largest_slot(batch);
    size_t walkers = min_size(min_size(lane->most_walkers, plan->pair_count),
                              lane->slot_room / plan->slot_words);
    FAROUT_TRY(device->ops->send(device, lane->lane, plan->pairs,
                                 plan->pair_count * sizeof(struct pair) / sizeof(uint32_t), error));
    FAROUT_TRY(device->ops->send(device, lane->lane, plan->windows,
                                 batch->window_count * sizeof(struct window) / sizeof(uint32_t),
                                 error));
    FAROUT_TRY(device->ops->send(device, lane->lane, plan->strips, batch->strip_words, error));
    FAROUT_TRY(run_walkers(lane, device, (uint32_t)walkers, MOST_STRAGGLERS, error));
    return finish_stragglers(lane, error);
}

/* The device's lane has the host's layout, except that it has working memory for many walkers. */
static farout_status open_device_lane(struct walk_lane *lane, farout_error *error)
{
    const struct schedule *schedule = lane->schedule;
    struct unit_device *device = schedule->search->device;
    const struct walk_plan *layout = &lane->batch.layout;
    size_t rows = layout->shape.rows, typical = min_size(layout->slot_words, TYPICAL_SLOT_WORDS);
    size_t least = layout->row_tallies + rows + layout->slot_words;
    size_t more = (schedule->lane_words - min_size(least, schedule->lane_words)) / (rows + typical);
    more = min_size(more, min_size(device->threads / schedule->lanes, schedule->capacity.pairs));
    lane->most_walkers = 1 + more;
    lane->slots = layout->row_tallies + lane->most_walkers * rows;
    lane->slot_room = layout->slot_words + more * typical;
    FAROUT_TRY(device->ops->open_lane(device, lane->lane, lane->slots + lane->slot_room, error));
    return device->ops->clear(device, lane->lane, layout->row_tallies, lane->most_walkers * rows,
                              error);
}

static farout_status walk_batches(struct walk_lane *lane, farout_error *error)
{
    struct unit_search *search = lane->schedule->search;
    if (!search->device->on_host)
        FAROUT_TRY(open_device_lane(lane, error));
    for (int64_t progress; fill_batch(lane, &progress);) {
        search->steps += lane->batch.steps;
        search->pairs += lane->batch.plan->pair_count;
        if (lane->batch.plan->pair_count > 0)
            FAROUT_TRY(walk_batch(lane, error));
        else
            FAROUT_TRY(farout_search_collect(search, search->device, lane->lane,
                                             lane->batch.plan->finds, error));
        farout_monitor_advance(search->job->monitor, progress);
    }
    return FAROUT_OK;
}

static farout_status run_lane(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)worker;
    struct walk_lane lane = {.schedule = context};
    struct unit_search *search = lane.schedule->search;
    farout_status status =
        farout_pair_batch_open(&lane.batch, search->index, lane.schedule->capacity, error);
    lane.lane = (struct unit_lane){item, lane.batch.words};
    if (status == FAROUT_OK)
        status = walk_batches(&lane, error);
    if (status != FAROUT_OK)
        search->failed = true;
    farout_pair_batch_close(&lane.batch);
    return status;
}

/* Chooses as many lanes as fit, and then batches that take up to a quarter of the memory. */
static void plan_lanes(struct schedule *schedule)
{
    const struct unit_search *search = schedule->search;
    const struct unit_device *device = search->device;
    const struct unit_index *index = search->index;
    size_t least = farout_pair_batch_bytes(index, (struct batch_capacity){0});
    size_t lanes = farout_threads_within(search->job, least, device->most_lanes);
    size_t share = farout_budget_available(search->job->budget) / lanes;
    if (!device->on_host) {
        while (lanes > 1 && farout_search_lane_bytes(device, lanes) < 4 * least)
            lanes--;
        size_t bytes = min_size(farout_search_lane_bytes(device, lanes), MAX_LANE_BYTES);
        schedule->lane_words = bytes / sizeof(uint32_t);
        share = min_size(share, bytes);
    }
    /* With its share of pairs, strips and finds, a window takes under 24 bytes. */
    size_t windows = (share - min_size(least, share)) / 4 / 24;
    windows = min_size(windows, device->on_host ? HOST_WINDOWS : DEVICE_WINDOWS);
    windows = min_size(windows, (size_t)(index->mean_load * index->shape.rows) / lanes);
    schedule->capacity = (struct batch_capacity){windows / 8, windows, windows};
    schedule->lanes = lanes;
}

farout_status farout_search_pairs(struct unit_search *search, farout_error *error)
{
    struct job *job = search->job;
    struct schedule schedule = {.search = search};
    FAROUT_TRY(farout_host_units_open(job, &schedule.host, error));
    int64_t rows = search->index->shape.rows;
    farout_monitor_phase(job->monitor, "finding units", "pairs", rows * (rows - 1) / 2);
    plan_lanes(&schedule);
    farout_status status = farout_search_upload_ranks(search, schedule.host, error);
    if (status == FAROUT_OK)
        status = farout_workers_run(job->workers, schedule.lanes, run_lane, &schedule, error);
    schedule.host->ops->close(schedule.host);
    return status;
}
