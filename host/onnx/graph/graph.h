/* A model once it has been read: nodes, the slots that join them, and the steps of a run. */
#ifndef POLYOP_ONNX_GRAPH_H
#define POLYOP_ONNX_GRAPH_H

#include "onnx/values/narrow.h"
#include "onnx/values/sizes.h"
#include "onnx/values/value.h"

#include <polyop/onnx.h>

typedef struct Graph Graph;
typedef struct Editor Editor;
typedef struct Step Step;

/* What precision.c knows of a slot. */
typedef struct {
    bool is_weight; /* a float32 constant, or an input's default, of these sizes */
    Sizes sizes;
    int64_t weight_bytes; /* its own, or those on the way to it */
    int demand;
    bool is_half, has_wide_reader;
    int record; /* where a run notes its sizes, from 1 on; 0 if they do not matter */
    bool is_zero, is_zero_unexplained; /* in the latest run; the second if no operand was */
    bool may_be_zero;                  /* float32 has given such zeros too */
} SlotPrecision;

/* And of a node. Only float32 values are concerned. */
typedef struct {
    bool is_half;
    bool is_as_input;  /* it only moves elements, in whatever precision its first input has */
    bool can_overflow; /* or underflow */
    bool is_held_wide; /* a run has shown that it does */
    uint32_t settings; /* bit i: input i is read in float32 all the same */
} NodePrecision;

/* Where one of the graph's named values is kept. */
struct Slot {
    const char *name;
    const Graph *graph;
    Node *producer; /* NULL for an input or an initializer */
    Value *value;
    bool is_constant;
    bool has_type; /* known before any run */
    DataType type;
    const Narrow *narrow; /* its real type, if that only holds it */
    int uses;             /* by its graph's nodes and outputs */
    int uses_left;        /* in this run */
    Node *reader;         /* one of those nodes */
    Step *readers_step;   /* while steps are formed: the one that all its readers are in */
    bool is_read_apart;
    Slot *next; /* of all the model's */
    SlotPrecision precision;
};

/* A single number or text is a list of one. */
typedef struct {
    const char *name;
    int count;
    const int64_t *ints;
    const double *reals;
    const char *const *texts;
    const Slot *tensor;
    Graph *graph;
} Attribute;

typedef struct {
    const char *operation;
    void (*run)(Context *c);
    const char *attributes; /* those that it knows, as a word list; any other is unsupported */
    int variant;            /* for a function that serves several operators */
    /* Refuses what the attributes and the inputs' types alone rule out. It comes before run, and
     * may be NULL. */
    void (*check)(Context *c);
    /* In place of run: at load, adds the simpler nodes that this one stands for. */
    void (*expand)(Editor *e);
} Handler;

struct Node {
    const char *name, *operation;
    const Handler *handler;
    Slot **inputs, **outputs; /* NULL where one is left out */
    int input_count, output_count;
    int read_count; /* after its inputs come the slots that its branches read */
    Attribute *attributes;
    int attribute_count;
    const char *origin; /* the operation that the file has in its place; or NULL */
    bool slices_in_place;
    bool has_reordered_gates; /* a recurrent layer whose weights are in polyop's order */
    int mark;                 /* for the pass at work */
    Step *step;               /* once it is fused */
    NodePrecision precision;
};

/* Nodes that run as one. Only the last one's output is read by any other node. */
struct Step {
    Node **nodes;
    int node_count, listed;
    bool has_product;
    bool fuses; /* its nodes leave formulas, and the last one's is computed */
    /* For a pattern, or else NULL. It returns how many of the first nodes it has stood for, having
     * looked at their inputs; the others then run as usual. */
    int (*fused)(Context *c, const Step *step);
    const char *operation;
    /* It stands for one operator of that name, and has a precision of its own. If its nodes run
     * one by one, they do so in float32. */
    bool is_one_operator;
    NodePrecision precision;
    uint64_t launches;
    double seconds;
};

struct Graph {
    Node **nodes;                /* each after those whose outputs it reads */
    int node_count, spare_count; /* the second: room for more after them */
    Slot **outputs;
    int output_count;
    PolyopModelPort *declared; /* of a loop's body: its outputs' types and shapes, */
    Slot **inputs;             /* and its inputs */
    int input_count;
    Step **steps;
    int step_count;
};

typedef struct {
    PolyopModelPort description;
    bool is_typed;
    Slot *slot;
    Value *fallback; /* of an optional input */
} Port;

/* All that a load makes. */
typedef struct {
    Arena arena;
    Slot *slots;
    int opset;
    Graph graph;
    Port *inputs, *outputs;
    int input_count, optional_count, output_count; /* optional inputs follow the others */
    int record_count;                              /* of slots */
} Program;

Slot *slot_create(Context *c, Program *program, const Graph *graph, const char *name);
Slot *slot_for_constant(Context *c, Program *program, const Graph *graph, Value *value);
void slot_set(Slot *slot, Value *value);

/* A node with new outputs, which is named as the one at work. It goes last, until the graph is
 * sorted. */
Node *graph_add(Context *c, Program *program, Graph *graph, const char *operation,
                Slot *const *inputs, int input_count, int output_count);

/* Keeps the nodes' order where it can, and refuses a cycle. */
void graph_sort(Context *c, Graph *graph);

/* Drops the nodes that no output depends on, and counts each slot's uses. */
void graph_prune(Graph *graph);

static inline const char *node_origin(const Node *node)
{
    return node->origin ? node->origin : node->operation;
}

bool has_subgraphs(const Node *node);

static inline bool is_setting(const Node *node, int index)
{
    return index < 32 && (node->precision.settings >> index & 1);
}

/* For patterns; each gives NULL or false for NULL. */
bool node_is(const Node *node, const char *operation);
bool node_is_any(const Node *node, const char *operations); /* of a word list */
Node *producer_if(const Slot *slot, const char *operation);
Node *only_reader(const Node *node); /* of its one output */
Slot *node_input(const Node *node, int index);
Slot *other_input(const Node *node, const Slot *slot);  /* of a node with two */
Value *constant_of(const Slot *slot);                   /* if it is a tensor */
bool is_single_constant(const Slot *slot, double real); /* of any rank */
bool is_scalar_constant(const Slot *slot, double real);

#endif
