#ifndef TESTS_INTEROP_H
#define TESTS_INTEROP_H

#include "camera.h"
#include "support.h"

/* The tests of what only one API's handles can get wrong. */
void add_handle_tests(TCase *tests);

#endif
