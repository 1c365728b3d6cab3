/* The limits that Linux's control groups put on this process, as containers, systemd and Slurm set
 * them. Both versions are read, and the tightest of a group and its ancestors counts. */
#ifndef FAROUT_BASE_CGROUP_H
#define FAROUT_BASE_CGROUP_H

#include <stddef.h>

/* Each gives SIZE_MAX where there is no limit. `root` is put before /proc and the mount points. */

size_t farout_cgroup_memory(const char *root);

/* The quota of processor time, in whole processors and rounded up. */
size_t farout_cgroup_processors(const char *root);

#endif
