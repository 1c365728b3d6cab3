/* Quicksort and quickselect. The C library's qsort may allocate a copy outside the budget. */
#include "metric/order.h"

static void swap(struct scored_row *a, struct scored_row *b)
{
    struct scored_row held = *a;
    *a = *b;
    *b = held;
}

/* Partitions around a random pivot, and returns where that ends up. No two entries are equal, as
 * their rows differ. */
static size_t partition(struct scored_row *entries, size_t count)
{
    swap(&entries[random_bits(count) % count], &entries[count - 1]);
    struct scored_row pivot = entries[count - 1];
    size_t before = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        swap(&entries[before], &entries[i]);
        before += ranks_before(entries[before], pivot);
    }
    swap(&entries[before], &entries[count - 1]);
    return before;
}

void farout_order_sort(struct scored_row *entries, size_t count)
{
    while (count > 1) {
        size_t left = partition(entries, count), right = count - left - 1;
        if (left < right) {
            farout_order_sort(entries, left);
            entries += left + 1;
            count = right;
        } else {
            farout_order_sort(entries + left + 1, right);
            count = left;
        }
    }
}

void farout_order_select(struct scored_row *entries, size_t count, size_t index)
{
    for (size_t pivot; (pivot = partition(entries, count)) != index;) {
        if (pivot > index) {
            count = pivot;
        } else {
            entries += pivot + 1;
            count -= pivot + 1;
            index -= pivot + 1;
        }
    }
}
