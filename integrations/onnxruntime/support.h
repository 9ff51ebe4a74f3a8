/* Whether polyop can run one of ONNX Runtime's nodes. */
#ifndef POLYOP_PROVIDER_SUPPORT_H
#define POLYOP_PROVIDER_SUPPORT_H

#include "provider.h"
#include "values.h"

/* NULL if it can, with all that is in its branches; or else why not, for as long as the job. */
const char *why_unsupported(Job *job, const Provider *provider, const Node *node, int opset);

/* An earlier provider has the node, or this one has fused it already. */
bool is_taken(Job *job, const Node *node);

#endif
