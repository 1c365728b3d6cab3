/* Prints the demo's table: made-up parcels, five of which have a mistake in their record. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { PARCELS = 50000 };

struct parcel {
    double weight, volume, distance, days, price;
    const char *note;
};

/* Every value here is within its column's usual range. Only the combination is wrong. */
static const struct {
    int row;
    struct parcel parcel;
} mistakes[] = {
    {4711, {1.1, 105, 420, 3.1, 8.10, "a huge box that weighs almost nothing"}},
    {12006, {24.0, 4, 800, 4.6, 34.20, "a tiny box as heavy as a suitcase"}},
    {23456, {22.5, 88, 1350, 6.9, 4.90, "a big parcel sent far at the lowest price"}},
    {31415, {3.0, 12, 25, 7.8, 6.60, "eight days to cross town"}},
    {48080, {0.8, 3, 140, 1.9, 38.00, "a small packet charged like freight"}},
};

static double uniform(double low, double high)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * (double)(state >> 11) * 0x1p-53;
}

static struct parcel ordinary_parcel(void)
{
    struct parcel parcel = {.note = ""};
    parcel.weight = 0.3 + 25 * pow(uniform(0, 1), 3);
    parcel.volume = parcel.weight * uniform(3, 5);
    parcel.distance = 10 + 1490 * pow(uniform(0, 1), 2);
    parcel.days = 1 + parcel.distance / 250 + uniform(0, 1);
    parcel.price = 4 + 1.1 * parcel.weight + parcel.distance / 200 + uniform(0, 1);
    return parcel;
}

int main(void)
{
    puts("parcel,weight_kg,volume_l,distance_km,days,price,note");
    for (int row = 0; row < PARCELS; row++) {
        struct parcel parcel = ordinary_parcel();
        for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
            if (mistakes[i].row == row)
                parcel = mistakes[i].parcel;
        }
        printf("P%05d,%.2f,%.1f,%.0f,%.1f,%.2f,%s\n", row, parcel.weight, parcel.volume,
               parcel.distance, parcel.days, parcel.price, parcel.note);
    }
    return 0;
}
