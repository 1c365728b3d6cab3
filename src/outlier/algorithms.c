/* Chooses the algorithm that the options name. */
#include "job/settings/device.h"
#include "job/settings/outliers.h"
#include "job/settings/series.h"
#include "outlier/request.h"

/* The default search treats an estimate as a hint. */
static farout_status search_by_default(struct outlier_request request, farout_error *error)
{
    double estimate = NAN;
    if (request_is_top_n(&request))
        FAROUT_TRY(farout_estimate(&request, &estimate, error));
    if (!isnan(estimate))
        request.hint = &estimate;
    return farout_search_default(&request, error);
}

farout_status farout_search_table(const struct outlier_request *request, farout_error *error)
{
    const struct outlier_settings *settings = request->job->outliers;
    bool on_gpu = names_gpu(request->job->device);
    if (request->job->series->window)
        return farout_search_discords(request, error);
    if (settings->algorithm == ALGORITHM_BRUTE && !on_gpu)
        return farout_search_brute(request, error);
    if (settings->algorithm != ALGORITHM_DEFAULT)
        return farout_search_baseline(request, error);
    return request->goal.foreign ? farout_search_against(request, error)
                                 : search_by_default(*request, error);
}
