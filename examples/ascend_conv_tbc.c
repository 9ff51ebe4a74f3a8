/* aclnnConvTbc in the usual Ascend style, with nothing of polyop's in sight. It is valid C and C++.
 *
 *   cc ascend_conv_tbc.c -Iinclude/polyop/ascend -Lbuild -lpolyop_acl */
#include "acl/acl.h"
#include "aclnnop/aclnn_convolution.h"

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        int code = (call);                                                                         \
        if (code != ACL_SUCCESS) {                                                                 \
            fprintf(stderr, "error %d: %s\n", code, aclGetRecentErrMsg());                         \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

enum {
    TIME = 4,
    BATCH = 1,
    INPUTS = 2,
    OUTPUTS = 2,
    TAPS = 3,
    PAD = 1,
    STEPS = TIME + 2 * PAD - TAPS + 1
};

static aclTensor *to_device(const float *values, size_t bytes, const int64_t *dims, int rank,
                            void **address)
{
    CHECK(aclrtMalloc(address, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclrtMemcpy(*address, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    int64_t strides[3] = {1, 1, 1};
    for (int i = rank - 2; i >= 0; i--)
        strides[i] = dims[i + 1] * strides[i + 1];
    return aclCreateTensor(dims, rank, ACL_FLOAT, strides, 0,
                           rank == 3 ? ACL_FORMAT_NCL : ACL_FORMAT_ND, dims, rank, *address);
}

int main(void)
{
    aclrtStream stream;
    CHECK(aclInit(NULL));
    CHECK(aclrtSetDevice(0));
    CHECK(aclrtCreateStream(&stream));

    /* Output channel 0 sums input channel 0 over the window; channel 1 is input channel 1's slope.
     */
    const float self_values[TIME * BATCH * INPUTS] = {1, 10, 2, 20, 3, 40, 4, 80};
    const float weight_values[TAPS * INPUTS * OUTPUTS] = {1, 0, 0, -1, 1, 0, 0, 0, 1, 0, 0, 1};
    const float bias_values[OUTPUTS] = {0.5f, 0};
    float result[STEPS * BATCH * OUTPUTS] = {0};
    const int64_t self_dims[] = {TIME, BATCH, INPUTS}, weight_dims[] = {TAPS, INPUTS, OUTPUTS};
    const int64_t bias_dims[] = {OUTPUTS}, output_dims[] = {STEPS, BATCH, OUTPUTS};
    void *addresses[4];
    aclTensor *self = to_device(self_values, sizeof self_values, self_dims, 3, &addresses[0]);
    aclTensor *weight =
        to_device(weight_values, sizeof weight_values, weight_dims, 3, &addresses[1]);
    aclTensor *bias = to_device(bias_values, sizeof bias_values, bias_dims, 1, &addresses[2]);
    aclTensor *output = to_device(result, sizeof result, output_dims, 3, &addresses[3]);

    uint64_t workspace_size = 0;
    aclOpExecutor *executor;
    void *workspace = NULL;
    CHECK(aclnnConvTbcGetWorkspaceSize(self, weight, bias, PAD, output, 0, &workspace_size,
                                       &executor));
    if (workspace_size > 0)
        CHECK(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK(aclnnConvTbc(workspace, workspace_size, executor, stream));
    CHECK(aclrtSynchronizeStream(stream));

    CHECK(
        aclrtMemcpy(result, sizeof result, addresses[3], sizeof result, ACL_MEMCPY_DEVICE_TO_HOST));
    printf("result:");
    for (int i = 0; i < STEPS * BATCH * OUTPUTS; i++)
        printf(" %g", result[i]);
    printf("\n");

    aclDestroyTensor(self);
    aclDestroyTensor(weight);
    aclDestroyTensor(bias);
    aclDestroyTensor(output);
    for (int i = 0; i < 4; i++)
        CHECK(aclrtFree(addresses[i]));
    if (workspace)
        CHECK(aclrtFree(workspace));
    CHECK(aclrtDestroyStream(stream));
    CHECK(aclrtResetDevice(0));
    CHECK(aclFinalize());
    return 0;
}
