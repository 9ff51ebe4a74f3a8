/* What the training examples share: errors, random numbers, and parameters that Adam updates. */
#ifndef EXAMPLES_TRAINING_H
#define EXAMPLES_TRAINING_H

#include <polyop/polyop.h>

/* A trained tensor, with what Adam remembers about it. */
typedef struct {
    Tensor value, m, v;
    double beta1_power, beta2_power;
} Parameter;

/* Like all the functions here, these exit with a message on failure. */
void check(Status status);
void *allocate(size_t bytes);

/* In [0, 1). Unlike rand(), it gives the same numbers everywhere, and no driver draws from it. */
double random_uniform(void);

/* Also prints which device it is. */
PolyopDevice *open_device(const char *selector);

/* Values are float32, drawn evenly from centre - spread to centre + spread. */
Tensor create_tensor(PolyopDevice *device, Shape shape, double centre, double spread);
Parameter create_parameter(PolyopDevice *device, Shape shape, double centre, double spread);
void release_parameter(Parameter *parameter);

/* One step of op_adam. */
void update(Parameter *parameter, Tensor grad, double learning_rate);

#endif
