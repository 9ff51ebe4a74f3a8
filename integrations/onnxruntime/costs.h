/* Rough times in seconds, to tell an island that pays for its copies from one that does not. They
 * are those of a desktop's CPU and of a card on PCIe, and need only be right within a few times. */
#ifndef POLYOP_PROVIDER_COSTS_H
#define POLYOP_PROVIDER_COSTS_H

#include "values.h"

/* Of handing work to the device and waiting for it, whatever its size. */
#define ROUND_TRIP_SECONDS 50e-6

double seconds_on_cpu(Job *job, const Node *node);
double seconds_to_copy(const ValueType *type);

#endif
