/* Stops a run on Ctrl-C, SIGTERM or a hang-up. */
#ifndef FAROUT_CLI_SIGNALS_H
#define FAROUT_CLI_SIGNALS_H

#include "farout.h"

/* From now on these signals cancel runs with `options`, and a closed pipe is a failed write. */
void farout_signals_catch(farout_options *options);

/* If a signal was caught, ends the process by it, which tells a shell to stop its script too. */
void farout_signals_reraise(void);

#endif
