/* Sorts triples in place, by a radix sort from the highest bits in which they differ. */
#include "io/spill/triples.h"

#include "base/numbers.h"

enum {
    WORDS = 3,
    MOST_INSERTED = 32,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    LEAST_CAPACITY = 3
};

static bool precedes(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return a[0] != b[0] ? a[0] < b[0] : a[1] != b[1] ? a[1] < b[1] : a[2] < b[2];
}

static void insertion_sort(struct triple *triples, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct triple moved = triples[i];
        size_t hole = i;
        for (; hole > 0 && precedes(&moved, &triples[hole - 1]); hole--)
            triples[hole] = triples[hole - 1];
        triples[hole] = moved;
    }
}

static bool is_sorted(const struct triple *triples, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (precedes(&triples[i], &triples[i - 1]))
            return false;
    return true;
}

/* Where in a triple a digit is. */
struct digit {
    size_t word;
    int shift;
};

static size_t digit_of(struct triple triple, struct digit digit)
{
    return (triple.words[digit.word] >> digit.shift) % DIGITS;
}

/* The triples must not all be equal. */
static struct digit first_differing(const struct triple *triples, size_t count)
{
    uint64_t differences[WORDS] = {0};
    for (size_t i = 1; i < count; i++)
        for (size_t word = 0; word < WORDS; word++)
            differences[word] |= triples[i].words[word] ^ triples->words[word];
    size_t word = differences[0] ? 0 : differences[1] ? 1 : 2;
    int bits = 64 - __builtin_clzll(differences[word]);
    return (struct digit){word, bits > DIGIT_BITS ? bits - DIGIT_BITS : 0};
}

/* Puts the triples in order of one digit. `ends` gets the end of each value's run. Each swap puts
 * one triple in its run for good, and does not wait for the swap before it. */
static void distribute(struct triple *triples, size_t count, struct digit digit, size_t *ends)
{
    size_t next[DIGITS];
    for (size_t i = 0; i < count; i++)
        ends[digit_of(triples[i], digit)]++;
    for (size_t value = 0, start = 0; value < DIGITS; start = ends[value++]) {
        next[value] = start;
        ends[value] += start;
    }
    for (size_t left = count; left > 0;)
        for (size_t value = 0; value < DIGITS; value++)
            for (size_t i = next[value]; i < ends[value]; i++, left--) {
                struct triple moved = triples[i], *place = &triples[next[digit_of(moved, digit)]++];
                triples[i] = *place;
                *place = moved;
            }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void sort(void *records, size_t count)
{
    struct triple *triples = records;
    if (count <= MOST_INSERTED)
        insertion_sort(triples, count);
    if (count <= MOST_INSERTED || is_sorted(triples, count))
        return;
    size_t ends[DIGITS] = {0};
    distribute(triples, count, first_differing(triples, count), ends);
    for (size_t value = 0, start = 0; value < DIGITS; start = ends[value++])
        if (ends[value] - start > 1)
            sort(triples + start, ends[value] - start);
}

farout_status farout_triples_new(const struct job *job, double most, size_t parts,
                                 struct sorter **sorter, farout_error *error)
{
    static const struct record_order order = {sizeof(struct triple), precedes, sort};
    size_t fitting = farout_budget_available(job->budget) / parts / sizeof(struct triple);
    size_t capacity = max_size((size_t)min_real((double)fitting, most), LEAST_CAPACITY);
    return farout_sorter_new_ordered(job, &order, capacity, sorter, error);
}

farout_status farout_triples_add(struct sorter *sorter, struct triple triple, farout_error *error)
{
    struct sort_buffer *buffer = farout_sorter_buffer(sorter);
    if (buffer->count == buffer->capacity)
        FAROUT_TRY(farout_sorter_flush(sorter, error));
    ((struct triple *)buffer->records)[buffer->count++] = triple;
    return FAROUT_OK;
}

farout_status farout_triples_find(const struct sorter *sorter, uint64_t word, int64_t *index,
                                  farout_error *error)
{
    *index = 0;
    for (int64_t end = farout_sorter_count(sorter); *index < end;) {
        int64_t middle = *index + (end - *index) / 2;
        struct triple triple;
        FAROUT_TRY(farout_sorter_read(sorter, middle, 1, &triple, error));
        if (triple.words[0] < word)
            *index = middle + 1;
        else
            end = middle;
    }
    return FAROUT_OK;
}
