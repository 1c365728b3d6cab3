/* Counts a run's memory against its limit, and allocates it. */
#include "base/budget.h"

#include "base/numbers.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* From this size up, memory is mapped directly: it arrives zeroed, costs nothing until it is
 * touched, and leaves the resident set when released. AddressSanitizer guards only the heap. */
#define LARGE_BYTES (128 * KIB)
#ifdef __SANITIZE_ADDRESS__
#define MAPPED_BYTES SIZE_MAX
#else
#define MAPPED_BYTES LARGE_BYTES
#endif

#define TRIMMED_BYTES (4 * MIB) /* less is not worth a walk through the heap */

struct budget {
    size_t limit;
    atomic_size_t used, peak, device_ceiling;
    struct budget *parent; /* of a reservation; otherwise NULL */
    size_t reserved;
};

/* Sits in the BUDGET_OVERHEAD bytes before each allocation. */
struct header {
    struct budget *budget;
    size_t bytes;
};

farout_status farout_budget_new(size_t limit, struct budget **budget, farout_error *error)
{
    *budget = calloc(1, sizeof **budget);
    if (!*budget)
        return FAROUT_FAIL_MEMORY(error);
    (*budget)->limit = limit;
    (*budget)->device_ceiling = SIZE_MAX;
    return FAROUT_OK;
}

farout_status farout_budget_reserve(struct budget *parent, size_t bytes, struct budget **budget,
                                    farout_error *error)
{
    FAROUT_TRY(farout_budget_new(parent->limit, budget, error));
    FAROUT_TRY(farout_budget_charge(parent, bytes, error));
    (*budget)->parent = parent;
    (*budget)->reserved = bytes;
    return FAROUT_OK;
}

void farout_budget_free(struct budget *budget)
{
    if (budget && budget->parent)
        budget->parent->used -= budget->reserved;
    free(budget);
}

size_t farout_budget_limit(const struct budget *budget)
{
    return budget->limit;
}

size_t farout_budget_available(const struct budget *budget)
{
    return budget->limit - budget->used;
}

size_t farout_budget_peak(const struct budget *budget)
{
    return budget->peak;
}

/* How many of `bytes` that follow `used` lie beyond a reservation. */
static size_t unreserved(const struct budget *budget, size_t used, size_t bytes)
{
    return bytes - min_size(bytes, budget->reserved - min_size(used, budget->reserved));
}

static farout_status charge(struct budget *budget, size_t bytes, farout_error *error)
{
    size_t used = budget->used;
    do {
        if (bytes > budget->limit - used)
            return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                               "the memory budget of %zu KiB is too small for this job, which "
                               "needs at least %zu KiB; raise --memory",
                               budget->limit / KIB, used / KIB + bytes / KIB + 1);
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + bytes));

    size_t peak = budget->peak;
    while (peak < used + bytes && !atomic_compare_exchange_weak(&budget->peak, &peak, used + bytes))
        continue;
    return FAROUT_OK;
}

farout_status farout_budget_charge(struct budget *budget, size_t bytes, farout_error *error)
{
    if (!budget->parent)
        return charge(budget, bytes, error);
    size_t more = unreserved(budget, budget->used, bytes);
    if (more > 0)
        FAROUT_TRY(charge(budget->parent, more, error));
    budget->used += bytes;
    return FAROUT_OK;
}

void farout_budget_refund(struct budget *budget, size_t bytes)
{
    budget->used -= bytes;
    if (budget->parent)
        budget->parent->used -= unreserved(budget, budget->used, bytes);
}

void farout_budget_refund_heap(struct budget *budget, size_t bytes)
{
    farout_budget_refund(budget, bytes);
#ifdef __GLIBC__
    if (bytes >= TRIMMED_BYTES)
        malloc_trim(0);
#endif
}

size_t farout_budget_device_ceiling(const struct budget *budget)
{
    return budget->device_ceiling;
}

void farout_budget_device_refused(struct budget *budget, size_t bytes)
{
    size_t ceiling = budget->device_ceiling;
    while (bytes / 2 < ceiling &&
           !atomic_compare_exchange_weak(&budget->device_ceiling, &ceiling, bytes / 2))
        continue;
}

static void *zeroed_heap_memory(size_t bytes)
{
    void *memory = NULL;
    if (bytes >= LARGE_BYTES) { /* calloc leaves fresh pages untouched, and is likely to align */
        memory = calloc(1, bytes);
        if ((uintptr_t)memory % BUDGET_OVERHEAD == 0)
            return memory;
        free(memory);
    }
    return posix_memalign(&memory, BUDGET_OVERHEAD, bytes) ? NULL : memset(memory, 0, bytes);
}

static void *zeroed_memory(size_t bytes)
{
    if (bytes < MAPPED_BYTES)
        return zeroed_heap_memory(bytes);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void *farout_allocate(struct budget *budget, size_t count, size_t size, farout_error *error)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        __builtin_add_overflow(bytes, (size_t)BUDGET_OVERHEAD, &bytes)) {
        farout_describe(error, 0, "cannot allocate %zu items of %zu bytes", count, size);
        return NULL;
    }
    if (farout_budget_charge(budget, bytes, error) != FAROUT_OK)
        return NULL;
    struct header *header = zeroed_memory(bytes);
    if (!header) {
        farout_budget_refund(budget, bytes);
        farout_describe(error, 0, "the system refused %zu KiB of memory; lower --memory",
                        bytes / KIB);
        return NULL;
    }
    *header = (struct header){budget, bytes};
    return (char *)header + BUDGET_OVERHEAD;
}

void farout_release(void *memory)
{
    if (!memory)
        return;
    struct header *header = (struct header *)((char *)memory - BUDGET_OVERHEAD);
    farout_budget_refund(header->budget, header->bytes);
    if (header->bytes < MAPPED_BYTES)
        free(header);
    else
        munmap(header, header->bytes);
}
