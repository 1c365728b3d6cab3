/* Loads the modules that wrap heavy libraries, so that a run pays only for the one it needs. */
#ifndef FAROUT_FORMATS_MODULE_H
#define FAROUT_FORMATS_MODULE_H

#include "base/error.h"

enum module { MODULE_ARROW, MODULE_FITS, MODULE_HDF5, MODULE_MAT, MODULE_S3, MODULE_ZIP };

/* The one symbol that a module exports: its table of functions. The number changes with the layout
 * of any such table, so that a module left by another release is refused. */
#define MODULE_TABLE farout_module_6

/* Gives the module's table, which lasts as long as the process. `file` and `kind` ("a FITS file")
 * are for the message, which says what to install. */
farout_status farout_module_load(enum module module, const char *file, const char *kind,
                                 const void **table, farout_error *error);

#endif
