#include "training.h"

#include <stdio.h>
#include <stdlib.h>

/* Larger than usual, or Adam would blow a gradient of mere rounding error up to a full step, and
 * two devices would drift apart. */
static const double adam_epsilon = 1e-4;

void check(Status status)
{
    if (status != STATUS_SUCCESS) {
        fprintf(stderr, "%s: %s\n", polyop_status_name(status), polyop_last_error());
        exit(EXIT_FAILURE);
    }
}

void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory) {
        fputs("out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

double random_uniform(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 11) * 0x1p-53;
}

PolyopDevice *open_device(const char *selector)
{
    PolyopDevice *device;
    PolyopDeviceProperties properties = {.struct_size = sizeof properties};
    check(polyop_device_open(selector, &device));
    check(polyop_device_properties(device, &properties));
    printf("training on %s: %s (%s)\n", properties.selector, properties.name, properties.driver);
    return device;
}

Tensor create_tensor(PolyopDevice *device, Shape shape, double centre, double spread)
{
    size_t count = 1;
    for (int axis = 0; axis < shape.ndim; axis++)
        count *= (size_t)shape.dims[axis];
    float *values = allocate(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(centre + spread * (2 * random_uniform() - 1));

    Tensor tensor;
    check(polyop_tensor_create(device, TYPE_FLOAT32, shape, values, &tensor));
    free(values);
    return tensor;
}

Parameter create_parameter(PolyopDevice *device, Shape shape, double centre, double spread)
{
    Parameter parameter = {.beta1_power = 1, .beta2_power = 1};
    parameter.value = create_tensor(device, shape, centre, spread);
    check(polyop_tensor_create(device, TYPE_FLOAT32, shape, NULL, &parameter.m));
    check(polyop_tensor_create(device, TYPE_FLOAT32, shape, NULL, &parameter.v));
    return parameter;
}

void release_parameter(Parameter *parameter)
{
    polyop_tensor_release(parameter->value);
    polyop_tensor_release(parameter->m);
    polyop_tensor_release(parameter->v);
}

void update(Parameter *parameter, Tensor grad, double learning_rate)
{
    Tensor value, m, v;
    check(op_adam(parameter->value, grad, parameter->m, parameter->v, 0.9, 0.999,
                  parameter->beta1_power, parameter->beta2_power, learning_rate, adam_epsilon,
                  &value, &m, &v, &parameter->beta1_power, &parameter->beta2_power));
    polyop_tensor_replace(&parameter->value, value);
    polyop_tensor_replace(&parameter->m, m);
    polyop_tensor_replace(&parameter->v, v);
}
