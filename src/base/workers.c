/* The thread pool. Helpers join a loop while it is open; the caller closes it once the items run
 * out and waits only for those that joined, so a slow wake-up never delays a short loop. */
#include "base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* Loops often follow each other within microseconds, and waking a thread takes longer. */
#define SPIN_SECONDS 300e-6

struct helper {
    struct workers *pool;
    pthread_t thread;
};

struct workers {
    size_t size, started;
    struct monitor *monitor;

    pthread_mutex_t lock;
    pthread_cond_t opened, drained;
    atomic_size_t generation; /* counts the loops opened, and the order to stop */
    atomic_size_t joined;     /* helpers inside the current loop */
    bool open, stopping;

    task_fn *task;
    void *context;
    size_t count;
    atomic_size_t next;
    size_t failed_item;
    farout_status status;
    farout_error *error;

    struct helper helpers[]; /* worker i + 1 */
};

static void run_items(struct workers *pool, size_t worker)
{
    farout_error error;
    for (size_t item; (item = pool->next++) < pool->count;) {
        farout_status status = farout_monitor_check(pool->monitor, &error);
        if (status == FAROUT_OK)
            status = pool->task(pool->context, item, worker, &error);
        if (status == FAROUT_OK)
            continue;
        pool->next = pool->count;
        pthread_mutex_lock(&pool->lock);
        if (item < pool->failed_item) {
            pool->failed_item = item;
            pool->status = FAROUT_FAIL(pool->error, status, "%s", error.message);
        }
        pthread_mutex_unlock(&pool->lock);
    }
}

static void spin_until(const atomic_size_t *counter, size_t value)
{
    double deadline = farout_clock() + SPIN_SECONDS;
    while (*counter != value && farout_clock() < deadline)
        sched_yield();
}

static void *help(void *argument)
{
    struct helper *helper = argument;
    struct workers *pool = helper->pool;
    for (size_t seen = 0;;) {
        pthread_mutex_lock(&pool->lock);
        while (pool->generation == seen)
            pthread_cond_wait(&pool->opened, &pool->lock);
        seen = pool->generation;
        bool stopping = pool->stopping, open = pool->open;
        pool->joined += open;
        pthread_mutex_unlock(&pool->lock);
        if (stopping)
            return NULL;
        if (open) {
            run_items(pool, (size_t)(helper - pool->helpers) + 1);
            pthread_mutex_lock(&pool->lock);
            if (--pool->joined == 0)
                pthread_cond_signal(&pool->drained);
            pthread_mutex_unlock(&pool->lock);
        }
        spin_until(&pool->generation, seen + 1);
    }
}

farout_status farout_workers_new(size_t size, struct monitor *monitor, struct workers **workers,
                                 farout_error *error)
{
    struct workers *pool = *workers = calloc(1, sizeof *pool + size * sizeof *pool->helpers);
    if (!pool)
        return FAROUT_FAIL_MEMORY(error);
    pool->size = size;
    pool->monitor = monitor;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->opened, NULL);
    pthread_cond_init(&pool->drained, NULL);
    return FAROUT_OK;
}

void farout_workers_free(struct workers *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pool->generation++;
    pthread_cond_broadcast(&pool->opened);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->helpers[i].thread, NULL);
    pthread_cond_destroy(&pool->opened);
    pthread_cond_destroy(&pool->drained);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

/* If the system refuses a thread, the loop runs on those it has. */
static void start_helpers(struct workers *pool, size_t items)
{
    while (pool->started + 1 < pool->size && pool->started + 1 < items) {
        struct helper *helper = &pool->helpers[pool->started];
        helper->pool = pool;
        if (pthread_create(&helper->thread, NULL, help, helper) != 0)
            return;
        pool->started++;
    }
}

farout_status farout_workers_run(struct workers *pool, size_t count, task_fn *task, void *context,
                                 farout_error *error)
{
    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->context = context;
    pool->count = pool->failed_item = count;
    pool->next = 0;
    pool->status = FAROUT_OK;
    pool->error = error;
    if (count > 1) {
        pool->open = true;
        pool->generation++;
        pthread_cond_broadcast(&pool->opened);
    }
    pthread_mutex_unlock(&pool->lock);
    start_helpers(pool, count);

    run_items(pool, 0);

    spin_until(&pool->joined, 0);
    pthread_mutex_lock(&pool->lock);
    pool->open = false;
    while (pool->joined > 0)
        pthread_cond_wait(&pool->drained, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    return pool->status;
}
