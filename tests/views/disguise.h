/* Runs a conformance case on views without its knowledge. A first run is plain, and shows what
 * outputs its calls have. In later ones, each tensor that it creates is a random view, and so is
 * each output, through polyop_into. Before each such call, each of its outputs in turn is given in
 * a wrong type, which must harm no other. */
#ifndef TESTS_VIEWS_DISGUISE_H
#define TESTS_VIEWS_DISGUISE_H

#include <polyop/polyop.h>

void begin_plain_run(void);
void begin_disguised_run(uint64_t seed);
/* In this kind of run, each call is recorded and then replayed. */
void begin_recorded_run(void);
void before_call(void);
int disguised_output_count(void);

/* For the wrappers: two go round an operator's output arguments, and two follow the call. */
Tensor *disguised_output(Tensor *slot);
Tensor **disguised_outputs(Tensor **slots, int count);
bool was_rehearsal(Status status);
Status hand_back(const char *function, Status status);

#endif
