/* Fills a source's columns and parts from its input. */
#ifndef FAROUT_SOURCE_LOAD_H
#define FAROUT_SOURCE_LOAD_H

#include "source/state.h"

farout_status farout_source_load(struct source *source, farout_error *error);

#endif
