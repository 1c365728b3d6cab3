/* The vote among one row's neighbours, which are counted nearest first. The leader after j votes is
 * the prediction for k = j, so one search can try every k. */
#ifndef FAROUT_NEIGHBORS_VOTE_H
#define FAROUT_NEIGHBORS_VOTE_H

#include "job/settings/neighbors.h"

#include <math.h>

struct tally {
    uint32_t class;
    double weight;
};

/* To start a vote, set `weights` and `tallies`, and zero the rest. */
struct vote {
    enum weights weights;
    struct tally *tallies; /* room for one for each neighbour */
    size_t count, leader;
    bool coincident; /* a neighbour is at distance 0 */
};

/* As in scikit-learn, neighbours whose weight would be infinite count 1 each, and the others 0. */
static inline double vote_weight(struct vote *vote, double distance)
{
    if (vote->weights == WEIGHTS_UNIFORM)
        return 1;
    double weight = 1 / distance;
    vote->coincident |= isinf(weight) != 0;
    return vote->coincident ? isinf(weight) != 0 : weight;
}

/* Counts one neighbour's vote, and returns the leading class. A tie goes to the lowest class. */
static inline uint32_t vote_cast(struct vote *vote, uint32_t class, double distance)
{
    size_t at = 0;
    while (at < vote->count && vote->tallies[at].class != class)
        at++;
    if (at == vote->count)
        vote->tallies[vote->count++] = (struct tally){class, 0};
    double weight = vote->tallies[at].weight += vote_weight(vote, distance);
    const struct tally *leader = &vote->tallies[vote->leader];
    if (weight > leader->weight || (weight == leader->weight && class < leader->class))
        vote->leader = at;
    return vote->tallies[vote->leader].class;
}

#endif
