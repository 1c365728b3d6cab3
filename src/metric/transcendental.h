/* Logarithms, the exponential, sines and cosines for the host. Like those of elementary.h they use
 * only operations that IEEE 754 rounds correctly, so every machine gives the same bits. Each errs
 * by less than one unit in the last place, and gives NaN outside its domain. */
#ifndef FAROUT_METRIC_TRANSCENDENTAL_H
#define FAROUT_METRIC_TRANSCENDENTAL_H

double farout_log(double x);
double farout_log1p(double x);
/* A power of ten gives a whole number. */
double farout_log10(double x);
double farout_exp(double x);

double farout_sin(double radians);
double farout_cos(double radians);

struct sine_cosine {
    double sine, cosine;
};

/* Exact at the multiples of 90 degrees. The angle must be within a few turns of 0. */
struct sine_cosine farout_sine_cosine(double degrees);

#endif
