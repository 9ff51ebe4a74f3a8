/* A node's stage is the most times that a path to it has left the device. The claimed nodes of one
 * stage can run as one island, since no path between them goes through the CPU; and there can be no
 * fewer islands than stages. */
#include "partition.h"

#include "costs.h"
#include "support.h"

typedef struct Vertex Vertex;
struct Vertex {
    const Node *node;
    const char *refusal; /* why it is not claimed, or NULL */
    bool is_taken;
    bool is_constant; /* it is worked out from constants alone */
    int stage, earliest;
    double seconds; /* on the CPU */
    Vertex *leader; /* towards the one that stands for its connected part of the island */
    double gain;    /* of that part, in seconds */
};

/* A value's way from its maker to one reader. Either is NULL outside the graph's nodes. */
typedef struct {
    const OrtValueInfo *value;
    Vertex *from, *to;
    bool can_cross;
    double seconds; /* to do so */
} Edge;

typedef struct {
    Job *job;
    const Provider *provider;
    const OrtGraph *handle;
    OrtEpGraphSupportInfo *claims;
    bool is_branch;
    Vertex *vertices;
    size_t vertex_count;
    Edge *edges; /* in the order of their readers, so those out of the graph are last */
    size_t edge_count;
    Edge *crossings; /* room for two of each */
} Partition;

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared */
#define FOR_VERTICES(v, p)                                                                         \
    for (Vertex *v = (p)->vertices; v < (p)->vertices + (p)->vertex_count; v++)
#define FOR_EDGES(e, p) for (const Edge *e = (p)->edges; e < (p)->edges + (p)->edge_count; e++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_claimed(const Vertex *vertex)
{
    return vertex && !vertex->refusal;
}

static bool is_inner(const Edge *edge)
{
    return is_claimed(edge->from) && is_claimed(edge->to) && edge->from->stage == edge->to->stage;
}

static int compare_values(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const Edge *)left)->value,
              b = (uintptr_t)((const Edge *)right)->value;
    return (a > b) - (a < b);
}

static void add_edges(Partition *p, Values values, Vertex *to, const Edge *made, size_t made_count)
{
    for (size_t i = 0; i < values.count; i++) {
        if (!values.at[i] || value_constant(p->job, values.at[i]))
            continue;
        ValueType type = value_type(p->job, values.at[i]);
        Edge edge = {values.at[i], NULL, to, fits_tensor(&type), seconds_to_copy(&type)};
        const Edge *maker = bsearch(&edge, made, made_count, sizeof edge, compare_values);
        edge.from = maker ? maker->from : NULL;
        p->edges[p->edge_count++] = edge;
        if (to)
            to->is_constant &= edge.from && edge.from->is_constant;
    }
}

static void connect(Partition *p, const Graph *graph)
{
    size_t outputs = 0, reads = graph->outputs.count, made_count = 0;
    FOR_VERTICES (v, p) {
        outputs += v->node->outputs.count;
        reads += v->node->reads.count;
    }
    Edge *made = NEW(p->job, Edge, outputs);
    FOR_VERTICES (v, p)
        for (size_t i = 0; i < v->node->outputs.count; i++)
            made[made_count++] = (Edge){v->node->outputs.at[i], .from = v};
    qsort(made, made_count, sizeof *made, compare_values);
    p->edges = NEW(p->job, Edge, reads);
    p->crossings = NEW(p->job, Edge, 2 * reads);
    FOR_VERTICES (v, p) {
        v->is_constant = !strstr(v->node->operation, "Random");
        v->seconds = seconds_on_cpu(p->job, v->node);
        add_edges(p, v->node->reads, v, made, made_count);
    }
    add_edges(p, graph->outputs, NULL, made, made_count);
}

static void number_stages(Partition *p)
{
    FOR_VERTICES (v, p)
        v->stage = 0;
    FOR_EDGES (e, p)
        if (e->from && e->to) {
            int stage = e->from->stage + (is_claimed(e->from) && !is_claimed(e->to));
            e->to->stage = stage > e->to->stage ? stage : e->to->stage;
        }
    /* A weight is dequantised where it is first read: there it stays packed, or is done at load. */
    FOR_VERTICES (v, p) {
        v->earliest = v->stage;
        v->stage = v->is_constant && is_claimed(v) ? INT32_MAX : v->stage;
    }
    for (size_t i = p->edge_count; i-- > 0;) {
        Vertex *from = p->edges[i].from, *to = p->edges[i].to;
        if (is_claimed(from) && from->is_constant) {
            int latest = is_claimed(to) ? to->stage : from->earliest;
            from->stage = latest < from->stage ? latest : from->stage;
        }
    }
    FOR_VERTICES (v, p)
        v->stage = v->stage == INT32_MAX ? v->earliest : v->stage;
}

static bool refuse(Vertex *vertex, const char *reason)
{
    bool was_claimed = is_claimed(vertex);
    if (was_claimed)
        vertex->refusal = reason;
    return was_claimed;
}

/* Both ways, so that one call follows a chain of such values to either end. */
static bool refuse_what_cannot_cross(Partition *p)
{
    const char *reason =
        "only tensors of whole bytes and up to 8 dimensions pass to or from polyop";
    bool has_changed = false;
    for (size_t i = 0; i < 2 * p->edge_count; i++) {
        const Edge *edge = &p->edges[i < p->edge_count ? i : 2 * p->edge_count - 1 - i];
        if (!edge->can_cross && !is_inner(edge)) {
            has_changed |= refuse(edge->from, reason);
            has_changed |= refuse(edge->to, reason);
        }
    }
    return has_changed;
}

static Vertex *leader_of(Vertex *vertex)
{
    while (vertex->leader != vertex)
        vertex = vertex->leader = vertex->leader->leader;
    return vertex;
}

static int compare_crossings(const void *left, const void *right)
{
    const Edge *a = left, *b = right;
    int order = compare_values(a, b);
    return order ? order : (a->to > b->to) - (a->to < b->to);
}

/* A value is copied once for each part that it leaves or enters, however many read it there. */
static void charge_for_copies(Partition *p)
{
    Edge *crossings = p->crossings;
    size_t count = 0;
    FOR_EDGES (e, p) {
        if (is_claimed(e->from) && !is_claimed(e->to))
            crossings[count++] = (Edge){e->value, .to = leader_of(e->from), .seconds = e->seconds};
        if (is_claimed(e->to) && !is_claimed(e->from))
            crossings[count++] = (Edge){e->value, .to = leader_of(e->to), .seconds = e->seconds};
    }
    qsort(crossings, count, sizeof *crossings, compare_crossings);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_crossings(&crossings[i - 1], &crossings[i]))
            crossings[i].to->gain -= crossings[i].seconds;
}

static bool refuse_what_does_not_pay(Partition *p)
{
    bool is_whole = !p->is_branch, has_changed = false;
    FOR_VERTICES (v, p) {
        is_whole &= is_claimed(v);
        v->leader = v;
        v->gain = -ROUND_TRIP_SECONDS;
    }
    if (is_whole || !p->provider->may_fall_back)
        return false;
    FOR_EDGES (e, p)
        if (is_inner(e))
            leader_of(e->from)->leader = leader_of(e->to);
    FOR_VERTICES (v, p)
        if (is_claimed(v) && !v->is_constant)
            leader_of(v)->gain += v->seconds;
    charge_for_copies(p);
    FOR_VERTICES (v, p)
        if (leader_of(v)->gain < 0)
            has_changed |= refuse(v, "too little work to pay for the copies");
    return has_changed;
}

static int compare_stages(const void *left, const void *right)
{
    const Vertex *a = left, *b = right;
    return (a->stage > b->stage) - (a->stage < b->stage);
}

/* This sorts the vertices, after which the edges are of no use. */
static void claim_stages(Partition *p)
{
    OrtNodeFusionOptions options = {OLDEST_API_VERSION, .drop_constant_initializers = true};
    const OrtNode **nodes = NEW(p->job, const OrtNode *, p->vertex_count);
    size_t count = 0, claimed = 0, islands = 0;
    qsort(p->vertices, p->vertex_count, sizeof(Vertex), compare_stages);
    FOR_VERTICES (v, p) {
        if (is_claimed(v))
            nodes[count++] = v->node->handle;
        if (count == 0 || (v + 1 < p->vertices + p->vertex_count && v[1].stage == v->stage))
            continue;
        check(p->job, ort_ep->EpGraphSupportInfo_AddNodesToFuse(p->claims, nodes, count, &options));
        claimed += count;
        islands++;
        count = 0;
    }
    provider_log(p->provider, ORT_LOGGING_LEVEL_INFO,
                 job_text(p->job, "polyop claims %zu of %zu nodes, in %zu island%s, for %s (%s)",
                          claimed, p->vertex_count, islands, islands == 1 ? "" : "s",
                          p->provider->properties.name, p->provider->properties.selector));
}

/* One warning has the first node for each of the first few reasons, and each has a line below it.
 */
static void log_refusals(const Partition *p)
{
    enum {
        MAX_REASONS = 8
    };
    const char *reasons[MAX_REASONS], *summary = "";
    size_t reason_count = 0, refused = 0;
    FOR_VERTICES (v, p) {
        const Node *node = v->node;
        if (is_claimed(v) || v->is_taken)
            continue;
        const char *name = *node->name || node->outputs.count == 0
                               ? node->name
                               : value_name(p->job, node->outputs.at[0]);
        const char *line = job_text(p->job, "%s \"%s\": %s", node->operation, name, v->refusal);
        provider_log(p->provider, ORT_LOGGING_LEVEL_INFO,
                     job_text(p->job, "polyop leaves %s", line));
        refused++;
        bool is_new = reason_count < MAX_REASONS;
        for (size_t i = 0; is_new && i < reason_count; i++)
            is_new = strcmp(reasons[i], v->refusal) != 0;
        if (is_new) {
            summary = job_text(p->job, "%s%s%s", summary, reason_count ? "; " : "", line);
            reasons[reason_count++] = v->refusal;
        }
    }
    if (refused > 0)
        provider_log(p->provider, ORT_LOGGING_LEVEL_WARNING,
                     job_text(p->job, "polyop leaves %zu of %zu nodes to the CPU. %s%s", refused,
                              p->vertex_count, summary,
                              refused > reason_count ? ". The log level INFO lists them all" : ""));
}

static void partition(Job *job, void *argument)
{
    Partition *p = argument;
    p->job = job;
    int opset = graph_opset(job, p->handle);
    /* ONNX Runtime asks about a branch before its node, which is better claimed whole. */
    const OrtNode *parent;
    check(job, ort->Graph_GetParentNode(p->handle, &parent));
    p->is_branch = parent != NULL;
    if (parent) {
        Node node = read_node(job, parent);
        if (!why_unsupported(job, p->provider, &node, opset))
            return;
    }
    Graph graph = read_graph(job, p->handle);
    p->vertices = NEW(job, Vertex, graph.node_count);
    p->vertex_count = graph.node_count;
    FOR_VERTICES (v, p) {
        v->node = &graph.nodes[v - p->vertices];
        v->is_taken = is_taken(job, v->node);
        v->refusal = why_unsupported(job, p->provider, v->node, opset);
    }
    connect(p, &graph);
    do
        number_stages(p);
    while (refuse_what_cannot_cross(p) || refuse_what_does_not_pay(p));
    log_refusals(p);
    claim_stages(p);
}

OrtStatus *claim_islands(const Provider *provider, const OrtGraph *graph,
                         OrtEpGraphSupportInfo *claims)
{
    return job_run(partition,
                   &(Partition){.provider = provider, .handle = graph, .claims = claims});
}
