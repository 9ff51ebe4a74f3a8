/* Reading a classifier's output. */
#ifndef POLYOP_CLI_RUN_CLASSES_H
#define POLYOP_CLI_RUN_CLASSES_H

#include "host_tensor.h"
#include "labels.h"

/* How many classes an output scores for each sample of a batch; 0 if it holds something else. */
int64_t classes_count(const HostTensor *output, int64_t batch);

/* Prints the likeliest five of the first sample, or why the scores have no order. */
bool classes_print(const HostTensor *scores, int64_t count, const Labels *labels);

#endif
