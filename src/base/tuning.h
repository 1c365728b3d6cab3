/* The choice of outlier algorithm, and the parameters of the published ones. */
#ifndef FAROUT_BASE_TUNING_H
#define FAROUT_BASE_TUNING_H

enum algorithm { ALGORITHM_DEFAULT, ALGORITHM_BRUTE };

struct tuning {
    enum algorithm algorithm;
};

#endif
