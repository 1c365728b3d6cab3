/* The version that the library was built as. */
#include "farout.h"

const char *farout_version(void)
{
    return FAROUT_VERSION;
}
