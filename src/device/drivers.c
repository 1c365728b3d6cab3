/* Remembers which process started a GPU's driver. */
#include "device/drivers.h"

#include <stdatomic.h>
#include <unistd.h>

static _Atomic pid_t starter;

void farout_drivers_started(void)
{
    starter = getpid();
}

bool farout_drivers_inherited(void)
{
    pid_t process = starter;
    return process && process != getpid();
}
