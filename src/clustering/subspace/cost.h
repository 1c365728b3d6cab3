/* What a search would cost, and the limits on that. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_COST_H
#define FAROUT_CLUSTERING_SUBSPACE_COST_H

#include "clustering/subspace/unit_index.h"
#include "job/settings/clustering.h"

struct cost {
    double steps;    /* each about one comparison of two ranks or masks */
    double units;    /* that have enough columns */
    double listed;   /* fewer, as a solid block of units counts only for its rows */
    bool is_partial; /* the forecast stopped early, so the cost is higher still */
};

static inline bool cost_exceeds(struct cost cost, struct cost limit)
{
    return cost.steps > limit.steps || cost.units > limit.units || cost.listed > limit.listed;
}

/* forecast.c: for the method of pairs. The sample depends on nothing but the index. The forecast
 * stops once it exceeds `limit`, if `patience` is 0 or a deep walk would take it more steps than
 * that. */
farout_status farout_forecast(const struct unit_index *index, struct cost limit, double patience,
                              struct cost *cost, farout_error *error);

/* ---- limits.c ---- */

/* Forecasts the search, and refuses one that passes the options' limits. Looking for values that
 * would do better then spoils the index. */
farout_status farout_limits_admit(struct unit_index *index, struct cost *cost, farout_error *error);

/* For the steps of the method of signatures, which depend on the device. */
farout_status farout_limits_admit_slices(const struct unit_index *index, bool on_host,
                                         double slices, double steps, farout_error *error);

/* Fails once a search in progress is so far past a limit that the forecast must have missed. */
farout_status farout_limits_watch(const struct clustering_settings *settings, struct cost spent,
                                  farout_error *error);

/* A count for a message: whole if it is short, and otherwise as 1.2e13. */
struct spelled {
    char text[32];
};

struct spelled farout_spell(double count);

#endif
