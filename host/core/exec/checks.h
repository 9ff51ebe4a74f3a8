/* Argument checks that many operators make. Each does nothing once the call has failed, passes an
 * absent tensor, and returns call_ok unless it says otherwise. `status` is what the operator's
 * clause gives for the mistake. */
#ifndef POLYOP_CORE_EXEC_CHECKS_H
#define POLYOP_CORE_EXEC_CHECKS_H

#include "core/exec/call.h"

bool check_same_type(Call *call, const char *name, Tensor tensor, const char *other_name,
                     Tensor other);

/* Statistics, parameters and optimizer state may also be float32 beside a 16-bit tensor. */
bool check_same_or_wider_type(Call *call, const char *name, Tensor tensor, const char *other_name,
                              Tensor other);

/* INVALID_ARGUMENT if both have rank 3 or more and their layouts differ. */
bool check_same_layout(Call *call, const char *name, const Shape *shape, const char *other_name,
                       const Shape *other);

/* The dimensions and, as above, the layout. `meaning` says whose shape is expected. */
bool check_same_shape(Call *call, Status status, const char *name, Tensor tensor,
                      const char *meaning, const Shape *expected);

/* Gives the shape that two broadcast to, if there is one (DIMENSIONS_MISMATCH) and it is valid. */
bool check_broadcast(Call *call, const char *name, const Shape *shape, const char *other_name,
                     const Shape *other, Shape *result);

bool check_rank(Call *call, Status status, const char *name, Tensor tensor, int lowest,
                int highest);

/* An input that must be `other` over again in type, shape and layout, such as a gradient. */
bool call_input_like(Call *call, Status status, const char *name, Tensor tensor,
                     const char *other_name, Tensor other);

/* Returns the axis counted from the front, or 0 on failure. A scalar has axes 0 and -1. */
int check_axis(Call *call, Status status, const char *name, int axis, int ndim);

/* The same for a tensor that must really have that axis. */
int check_real_axis(Call *call, const char *name, Tensor tensor, int axis);

/* INVALID_ARGUMENT if it is NULL, and not empty. */
bool check_array(Call *call, const char *name, const void *array, int length);

/* Returns the set that a list of axes names. INVALID_ARGUMENT if one repeats or does not exist. */
AxisSet check_axes(Call *call, const char *length_name, const int *axes, int length, int ndim);

/* Returns text's position in a list such as "none, mean, sum", ignoring letter case, or 0 on
 * failure. NULL stands for `fallback`, and is refused if that is NULL too. */
int check_word(Call *call, const char *name, const char *text, const char *words,
               const char *fallback);

/* INVALID_ARGUMENT for NaN or a value outside [lowest, highest]. */
bool check_between(Call *call, const char *name, double value, double lowest, double highest);

#endif
