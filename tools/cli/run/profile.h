/* Where a model's time goes. */
#ifndef POLYOP_CLI_RUN_PROFILE_H
#define POLYOP_CLI_RUN_PROFILE_H

#include "inputs.h"

/* Runs the model some more times, and prints their mean, or complains. The model must profile, and
 * have run once. */
bool profile_print(PolyopModel *model, const Inputs *inputs, PolyopDevice *device);

#endif
