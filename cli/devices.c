/* farout devices: lists what a search can run on. */
#include "delivery.h"

static void print_device(void *context, const char *name, int usable, const char *description)
{
    (void)context;
    printf("%-8s %s%s\n", name, usable ? "" : "unusable: ", description);
}

static farout_status run(const struct request *request, farout_error *error)
{
    farout_devices(print_device, NULL);
    return farout_stdout_finish(request, error);
}

const struct subcommand farout_devices_subcommand = {
    .name = "devices",
    .run = run,
    .bit = IN_DEVICES,
    .summary = "list the devices that a search can run on",
    .description = "Lists each device under the name that --device takes. A back end that is\n"
                   "built in but cannot run is marked 'unusable', with the reason.\n",
};
