/* The formats of farout_subspaces. */
#ifndef FAROUT_COMMANDS_SUBSPACES_H
#define FAROUT_COMMANDS_SUBSPACES_H

#include "result/subspace_formats.h"

extern const struct writer farout_subspaces_writers[];

#endif
