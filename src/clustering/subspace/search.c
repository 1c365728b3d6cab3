/* The steps that both methods share: uploading the ranks, running a kernel, collecting units. */
#include "clustering/subspace/search.h"

farout_status farout_search_upload_ranks(const struct unit_search *search,
                                         struct unit_device *device, farout_error *error)
{
    const struct unit_index *index = search->index;
    size_t bytes = 3 * index_cells(index) * sizeof *index->words;
    return device->ops->share(device, BLOCK_RANKS, index->words, bytes, error);
}

farout_status farout_search_run(struct unit_device *device, struct unit_lane lane,
                                enum unit_kernel kernel, size_t plan_bytes, uint32_t threads,
                                farout_error *error)
{
    size_t words = plan_bytes / sizeof *lane.host;
    FAROUT_TRY(device->ops->send(device, lane, 0, words, error));
    FAROUT_TRY(device->ops->run(device, lane, kernel, threads, error));
    return device->ops->fetch(device, lane, 0, words, 0, error);
}

farout_status farout_search_collect(struct unit_search *search, struct unit_device *device,
                                    struct unit_lane lane, struct finds finds, farout_error *error)
{
    size_t count = min_size(finds.used, finds.room);
    if (count > 0) {
        FAROUT_TRY(device->ops->fetch(device, lane, finds.first, count, finds.first, error));
        FAROUT_TRY(farout_groups_add(search->groups, lane.host + finds.first, count, error));
    }
    struct cost spent = {.steps = (double)search->steps,
                         .listed = farout_groups_listed(search->groups)};
    FAROUT_TRY(farout_limits_check_spent(search->job->clustering, spent, error));
    return farout_monitor_check(search->job->monitor, error);
}

size_t farout_search_lane_bytes(const struct unit_device *device, size_t lanes)
{
    size_t spare = device->memory_limit - min_size(device->used_memory, device->memory_limit);
    return min_size(spare / lanes, device->most_bytes);
}
