/* Which options combine with --window. */
#include "outlier/discords/discords.h"

#include "base/error.h"
#include "metric/metric.h"

/* The first option that is set and has no meaning for windows, or NULL. */
static const char *clashing_option(const farout_options *options)
{
    if (options->tuning.algorithm != ALGORITHM_DEFAULT)
        return "--algorithm";
    if (options->explain)
        return "--explain";
    return options->report ? "--report" : NULL;
}

farout_status farout_discords_check(const farout_options *options, farout_error *error)
{
    if (options->window == 0) {
        if (options->exclusion < 0 && !options->no_normalize)
            return FAROUT_OK;
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s needs --window",
                           options->no_normalize ? "--no-normalize" : "--exclusion");
    }
    if (clashing_option(options))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--window does not combine with %s",
                           clashing_option(options));
    if (metric_is_angular(options->metric))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--window does not combine with --metric cosine, correlation or angle; "
                           "z-normalised windows are already compared by their correlation");
    if (options->emit != EMIT_NONE && options->exclusion >= 0 &&
        options->exclusion < options->window - 1)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--emit needs discords that share no row, so an --exclusion of at "
                           "least the window less 1");
    if (options->window == 1 && !options->no_normalize)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--window 1 needs --no-normalize, for one value has no shape");
    return FAROUT_OK;
}
