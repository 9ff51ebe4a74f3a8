/* Runs the model in argv[1] on a row of two floats, and prints the two that it gives. */
#include <polyop/onnx.h>
#include <polyop/polyop.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    float values[] = {-1, 2};
    PolyopModel *model = NULL;
    Tensor x = NULL, y = NULL;
    if (argc != 2 || polyop_model_load(argv[1], NULL, &model) ||
        polyop_tensor_create(NULL, TYPE_FLOAT32, (Shape){.ndim = 2, .dims = {1, 2}}, values, &x) ||
        polyop_model_run(model, &x, 1, &y, 1) || polyop_tensor_read(y, values, sizeof values))
        return fprintf(stderr, "%s\n", polyop_last_error()), 1;
    printf("%g %g\n", values[0], values[1]);
    polyop_tensor_release(x);
    polyop_tensor_release(y);
    polyop_model_release(model);
}
