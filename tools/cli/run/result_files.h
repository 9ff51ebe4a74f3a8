/* Writing each output to a file that is named after it. */
#ifndef POLYOP_CLI_RUN_RESULT_FILES_H
#define POLYOP_CLI_RUN_RESULT_FILES_H

#include "results.h"

/* Prints where each went, or complains. The folder must be there. */
bool result_files_write(const Results *results, const char *folder);

#endif
