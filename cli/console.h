/* Everything that goes to stderr: progress, notices and errors. */
#ifndef FAROUT_CLI_CONSOLE_H
#define FAROUT_CLI_CONSOLE_H

#include "farout.h"

/* Shows the progress and notices of runs with `options`. */
void farout_console_attach(farout_options *options);

/* Takes the progress line off the terminal. Call it before writing to stdout. */
void farout_console_clear(void);

/* One line, with any control characters that came from the input made harmless. */
void farout_console_say(const char *text);

#endif
