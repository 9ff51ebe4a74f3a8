#include "inputs.h"

#include "allocate.h"
#include "complain.h"
#include "emit.h"
#include "imagenet.h"
#include "npy.h"
#include "shape.h"

#include <errno.h>
#include <inttypes.h>
#include <polyop/tensor.h>
#include <stdlib.h>
#include <string.h>

bool inputs_describe(Inputs *inputs, const PolyopModel *model)
{
    int required = polyop_model_input_count(model);
    int count = required + polyop_model_optional_input_count(model);
    *inputs = (Inputs){.items = must_allocate(count, sizeof *inputs->items),
                       .tensors = must_allocate(count, sizeof *inputs->tensors),
                       .count = count,
                       .required = required,
                       .image_batch = 1};
    for (int i = 0; i < count; i++) {
        PolyopModelPort *port = &inputs->items[i].port;
        port->struct_size = sizeof *port;
        if (!succeeded(polyop_model_describe_input(model, i, port)))
            return false;
    }
    return true;
}

void inputs_release(Inputs *inputs)
{
    for (int i = 0; i < inputs->count; i++)
        polyop_tensor_release(inputs->tensors[i]);
    free(inputs->tensors);
    free(inputs->items);
}

typedef struct {
    char text[512];
} Declaration;

/* "float32 [batch,3,224,224]" */
static Declaration declaration_of(const PolyopModelPort *port)
{
    Declaration declaration;
    char *text = declaration.text;
    size_t size = sizeof declaration.text;
    size_t used = (size_t)snprintf(text, size, "%s %s", polyop_dtype_name(port->dtype),
                                   port->shape.ndim < 0 ? "of any shape" : "[");
    for (int axis = 0; axis < port->shape.ndim; axis++) {
        const char *comma = axis ? "," : "", *name = port->dim_names[axis];
        int64_t extent = port->shape.dims[axis];
        used +=
            (size_t)(extent >= 0 ? snprintf(text + used, size - used, "%s%" PRId64, comma, extent)
                                 : snprintf(text + used, size - used, "%s%.48s", comma,
                                            *name ? name : "?"));
    }
    if (port->shape.ndim >= 0)
        snprintf(text + used, size - used, "]");
    return declaration;
}

static void print_expected(const Inputs *inputs)
{
    fputs(inputs->count ? "The model takes:\n" : "The model takes no inputs.\n", stderr);
    for (const Input *input = inputs->items; input < inputs->items + inputs->count; input++)
        emit(stderr, AS_TERMINAL, "  --input %s=FILE.npy   %s%s\n", input->port.name,
             declaration_of(&input->port).text,
             input < inputs->items + inputs->required ? "" : ", optional");
}

/* Both a name and a path may hold "=", so this is the longest name that the value starts with. */
static Input *named_input(Inputs *inputs, const char *value)
{
    Input *found = NULL;
    for (Input *input = inputs->items; input < inputs->items + inputs->count; input++) {
        size_t length = strlen(input->port.name);
        if (strncmp(value, input->port.name, length) == 0 && value[length] == '=' &&
            (!found || length > strlen(found->port.name)))
            found = input;
    }
    return found;
}

static bool file_exists(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (file)
        fclose(file);
    return file != NULL;
}

static bool assign_value(Inputs *inputs, const char *value)
{
    Input *input = named_input(inputs, value);
    const char *path = input ? value + strlen(input->port.name) + 1 : value;
    const char *equals = strrchr(value, '=');
    if (!input && equals && !file_exists(value))
        return COMPLAIN("the model has no input '%.*s'", (int)(equals - value), value);
    if (!input && inputs->required != 1 && inputs->count != 1)
        return COMPLAIN("--input is '%s'; it must be NAME=FILE unless the model has one input",
                        value);
    if (!input)
        input = inputs->items;
    if (input->path)
        return COMPLAIN("input '%s' is given twice", input->port.name);
    input->path = path;
    return *path || COMPLAIN("--input is '%s', with no file", value);
}

static bool assign_all(Inputs *inputs, const char *const *values, const char *image)
{
    for (; *values; values++)
        if (!assign_value(inputs, *values))
            return false;
    Input *first_left = NULL;
    int left = 0;
    for (Input *input = inputs->items; input < inputs->items + inputs->required; input++)
        if (!input->path && left++ == 0)
            first_left = input;
    if (!image)
        return !first_left || COMPLAIN("input '%s' is not given", first_left->port.name);
    if (left != 1)
        return COMPLAIN("--image is for the one input that --input leaves, but %d are left", left);
    first_left->path = image;
    first_left->is_image = true;
    return true;
}

bool inputs_assign(Inputs *inputs, const char *const *values, const char *image)
{
    bool assigned = assign_all(inputs, values, image);
    if (!assigned)
        print_expected(inputs);
    return assigned;
}

static bool cannot_read(const Input *input, const char *reason)
{
    return COMPLAIN("cannot read '%s' for input '%s': %s", input->path, input->port.name, reason);
}

static bool read_image(const Input *input, HostTensor *tensor)
{
    const PolyopModelPort *port = &input->port;
    Photo photo;
    Explanation why_not;
    if (!photo_read(input->path, &photo, &why_not))
        return cannot_read(input, why_not.text);
    bool prepared = imagenet_prepare(&photo, port->dtype, port->shape, tensor, &why_not);
    free(photo.storage);
    return prepared || COMPLAIN("--image does not suit input '%s', which is %s: %s", port->name,
                                declaration_of(port).text, why_not.text);
}

static bool check_shape(Shape declared, Shape given, Explanation *why_not)
{
    if (declared.ndim >= 0 && declared.ndim != given.ndim)
        return REFUSE(why_not, "the number of dimensions differs");
    for (int axis = 0; axis < declared.ndim; axis++)
        if (declared.dims[axis] >= 0 && declared.dims[axis] != given.dims[axis])
            return REFUSE(why_not, "dimension %d differs", axis);
    return true;
}

static bool read_array(const Input *input, HostTensor *tensor)
{
    const PolyopModelPort *port = &input->port;
    FILE *file = fopen(input->path, "rb");
    if (!file)
        return cannot_read(input, strerror(errno));
    Explanation why_not;
    bool read = npy_read(file, tensor, &why_not);
    fclose(file);
    if (!read)
        return cannot_read(input, why_not.text);
    return (check_shape(port->shape, tensor->shape, &why_not) &&
            host_tensor_convert(tensor, port->dtype, &why_not)) ||
           COMPLAIN("input '%s' must be %s, but '%s' is %s %s: %s", port->name,
                    declaration_of(port).text, input->path, polyop_dtype_name(tensor->dtype),
                    shape_text(tensor->shape).text, why_not.text);
}

bool inputs_load(Inputs *inputs, PolyopDevice *device)
{
    bool all_loaded = true;
    for (int i = 0; i < inputs->count; i++) {
        const Input *input = &inputs->items[i];
        if (!input->path)
            continue;
        HostTensor host = {0};
        if (!(input->is_image ? read_image(input, &host) : read_array(input, &host)) ||
            !succeeded(polyop_tensor_create(device, host.dtype, host.shape, host.data,
                                            &inputs->tensors[i])))
            all_loaded = false;
        if (input->is_image)
            inputs->image_batch = host.shape.ndim == 4 ? host.shape.dims[0] : 1;
        free(host.data);
    }
    return all_loaded;
}
