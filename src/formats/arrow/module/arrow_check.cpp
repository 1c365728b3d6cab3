/* Makes a program of the module, so that CMake can see whether it compiles and links. */
extern "C" {
#include "base/error.h"
}

void farout_describe(farout_error * /*error*/, int /*number*/, const char * /*format*/, ...)
{
}

int main()
{
}
