/* The command line that runs a case again, for the system's shell. */
#ifndef POLYOP_CLI_REPLAY_H
#define POLYOP_CLI_REPLAY_H

#include "runner.h"

typedef struct {
    char text[4096];
} Line;

/* The variables that bear on results, as assignments that can precede a command. */
Line replay_settings(void);

/* A case's id completes it. */
Line replay_command(const Runner *runner);

#endif
