/* The formats of farout_mapper. */
#ifndef FAROUT_COMMANDS_MAPPER_H
#define FAROUT_COMMANDS_MAPPER_H

#include "result/network_formats.h"

extern const struct writer farout_mapper_writers[];

#endif
