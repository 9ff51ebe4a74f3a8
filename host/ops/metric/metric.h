/* What the metrics share. */
#ifndef POLYOP_OPS_METRIC_METRIC_H
#define POLYOP_OPS_METRIC_METRIC_H

#include "core/exec/call.h"

/* Scores [..., C] and their labels. Returns call_ok. */
bool check_scores_and_labels(Call *call, Tensor input, Tensor label);

#endif
