/* The default threads and memory, on mock-ups of /proc and /sys and on real affinity and ulimit. */
#include "base/cgroup.h"
#include "base/numbers.h"
#include "folder.h"
#include "job/job.h"

#include <sched.h>
#include <sys/resource.h>

#define NONE SIZE_MAX
#define MOUNTS "proc/self/mountinfo"
#define GROUPS "proc/self/cgroup"
#define DISK "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define UNIFIED DISK "30 22 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define SPLIT(top)                                                                                 \
    DISK "31 22 0:27 " top " /cg/cpuset rw - cgroup cgroup rw,cpuset\n"                            \
         "32 22 0:28 " top " /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"                  \
         "33 22 0:29 " top " /cg/memory rw master:9 - cgroup cgroup rw,memory\n"

static const struct machine {
    const char *name;
    size_t memory, processors;
    const char *files[10][2];
} MACHINES[] = {
    {"no-proc", NONE, NONE, {{"other", ""}}},
    {"v2-unlimited",
     NONE,
     NONE,
     {{MOUNTS, UNIFIED},
      {GROUPS, "0::/a\n"},
      {"cg/a/memory.max", "max\n"},
      {"cg/a/cpu.max", "max 100000\n"},
      {"cg/b/memory.max", "1000\n"}}},
    {"v2-container",
     GIB,
     2,
     {{MOUNTS, UNIFIED},
      {GROUPS, "0::/\n"},
      {"cg/memory.max", "1073741824\n"},
      {"cg/cpu.max", "150000 100000\n"},
      {"memory.max", "1000\n"}}},
    {"v2-nested",
     5000,
     3,
     {{MOUNTS, UNIFIED},
      {GROUPS, "1:name=systemd:/elsewhere\n0::/slurm/job:7/step 0\n"},
      {"cg/slurm/memory.max", "9000\n"},
      {"cg/slurm/cpu.max", "30000 10000\n"},
      {"cg/slurm/job:7/memory.max", "5000\n"},
      {"cg/slurm/job:7/step 0/memory.max", "max\n"},
      {"cg/slurm/job:7/step 0/cpu.max", "800000 100000\n"}}},
    {"v2-high-and-a-sliver",
     4000,
     1,
     {{MOUNTS, "30 22 0:26 / /my\\040groups rw - cgroup2 none rw\n"},
      {GROUPS, "0::/a\n"},
      {"my groups/a/memory.max", "5000\n"},
      {"my groups/a/memory.high", "4000\n"},
      {"my groups/a/cpu.max", "1000 100000\n"}}},
    {"v2-outside-the-namespace",
     NONE,
     NONE,
     {{MOUNTS, UNIFIED}, {GROUPS, "0::/../b\n"}, {"cg/memory.max", "1000\n"}}},
    {"v1-nested",
     7000,
     4,
     {{MOUNTS, SPLIT("/")},
      {GROUPS, "5:cpuset:/x\n4:cpu,cpuacct:/p/q\n3:memory:/a/b\n0::/\n"},
      {"cg/memory/a/memory.limit_in_bytes", "7000\n"},
      {"cg/memory/a/b/memory.limit_in_bytes", "9223372036854771712\n"},
      {"cg/cpu,cpuacct/x/cpu.cfs_quota_us", "1\n"},
      {"cg/cpu,cpuacct/p/cpu.cfs_quota_us", "200000\n"},
      {"cg/cpu,cpuacct/p/cpu.cfs_period_us", "50000\n"},
      {"cg/cpu,cpuacct/p/q/cpu.cfs_quota_us", "-1\n"},
      {"cg/cpu,cpuacct/p/q/cpu.cfs_period_us", "100000\n"}}},
    {"v1-container",
     6000,
     NONE,
     {{MOUNTS, SPLIT("/docker/ab")},
      {GROUPS, "4:cpu,cpuacct:/docker/abc\n3:memory:/docker/ab\n"},
      {"cg/memory/memory.limit_in_bytes", "6000\n"},
      {"cg/cpu,cpuacct/cpu.cfs_quota_us", "100000\n"}}},
    {"garbled",
     NONE,
     NONE,
     {{MOUNTS, "\n - \n1 2 - cgroup2\n" UNIFIED},
      {GROUPS, "\nnonsense\n0::/\n"},
      {"cg/memory.max", ""},
      {"cg/cpu.max", "0 0"}}},
};

static void put_file(const char *root, const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void check_machine(const struct machine *machine)
{
    for (size_t i = 0; machine->files[i][0]; i++)
        put_file(machine->name, machine->files[i][0], machine->files[i][1]);
    size_t memory = farout_cgroup_memory(machine->name);
    size_t processors = farout_cgroup_processors(machine->name);
    CHECK_THAT(memory == machine->memory && processors == machine->processors,
               "%s: %zu bytes and %zu processors", machine->name, memory, processors);
}

static void check_affinity(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(farout_default_threads() == 1);
}

static void check_ulimit(void)
{
    size_t usual = farout_default_memory();
    CHECK(usual <= farout_cgroup_memory("") / 2);
    struct rlimit before;
    CHECK(getrlimit(RLIMIT_DATA, &before) == 0);
    CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){usual, before.rlim_max}) == 0);
    size_t limited = farout_default_memory();
    CHECK(setrlimit(RLIMIT_DATA, &before) == 0);
    CHECK(limited == usual / 2);
}

int main(void)
{
    char folder[] = FOLDER_PATTERN;
    folder_enter(folder);
    for (size_t i = 0; i < COUNT_OF(MACHINES); i++)
        check_machine(&MACHINES[i]);
    folder_remove(folder);
    check_affinity();
    check_ulimit();
    return 0;
}
