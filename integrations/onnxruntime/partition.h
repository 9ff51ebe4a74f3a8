/* Which nodes the provider claims, and in which islands: sets of nodes that run as one model. */
#ifndef POLYOP_PROVIDER_PARTITION_H
#define POLYOP_PROVIDER_PARTITION_H

#include "provider.h"

/* Logs what it leaves, and why. */
OrtStatus *claim_islands(const Provider *provider, const OrtGraph *graph,
                         OrtEpGraphSupportInfo *claims);

#endif
