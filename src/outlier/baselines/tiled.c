/* Brute force on a GPU: Orca's two loops over batches and tiles, with no row ever dropped. */
#include "outlier/baselines/context.h"

farout_status farout_schedule_tiled(struct baseline_context *baseline, farout_error *error)
{
    struct goal everything = baseline->goal;
    everything.threshold = threshold_above(-INFINITY);
    return farout_schedule_nested(baseline, &everything, error);
}
