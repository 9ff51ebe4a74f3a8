/* A model's plans. The first run with a set of input shapes goes through the nodes and records what
 * they call; it and all later ones then replay that. */
#ifndef POLYOP_ONNX_PLAN_H
#define POLYOP_ONNX_PLAN_H

#include "onnx/graph/graph.h"

enum {
    MAX_PLANS = 16 /* the least recently used goes first */
};

typedef struct {
    Shape *shapes; /* of the inputs; ndim is -1 for one that was left out */
    PolyopRecording
        *recording; /* NULL if the host reads values: the nodes must then run each time */
    Watch *watch;
    uint64_t used_at;
} Plan;

typedef struct {
    Plan plans[MAX_PLANS];
    uint64_t runs;
    bool has_foreseen; /* see lengths.h */
} PlanCache;

/* `inputs` has all of the program's, which are NULL where left out. `results` has room for one more
 * than its outputs. */
typedef struct {
    const Program *program;
    Tensor const *inputs;
    Tensor *results;
} PlanPorts;

/* NULL if there is none for these shapes. */
Plan *plan_find(PlanCache *cache, const PlanPorts *ports);
/* Gives new tensors in the results, in the frame. */
void plan_run(Context *c, const Plan *plan, const PlanPorts *ports);

/* These go round the nodes, whose results the second takes and replaces as plan_run does. Without a
 * cache, the plan serves this run alone. */
void plan_begin(Context *c);
void plan_end(Context *c, PlanCache *cache, const PlanPorts *ports);
/* Before the host reads a value while a plan is being made: runs what has been recorded so far. */
void plan_cut(Context *c);

void plans_clear(PlanCache *cache);

#endif
