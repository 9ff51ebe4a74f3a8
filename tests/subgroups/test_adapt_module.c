/* What lavapipe cannot show, as it has every feature: that a module is rid of those that a device
 * lacks. That such a module is valid, and right, it does show: in vulkan.weak. */
#include "backend/vulkan/adapt_module.h"
#include "backend/vulkan/quirks.h"
#include "backend/vulkan/spirv.h"
#include "kernels/attention_gpu.h"
#include "kernels/gemm_gpu.h"
#include "kernels/reduction.h"

#include <stdio.h>
#include <stdlib.h>

static bool passed = true;

#define EXPECT(condition)                                                                          \
    ((condition) ? 0 : (passed = false, printf("line %d: %s\n", __LINE__, #condition)))

typedef struct {
    int shuffles, float_controls, open_array_lengths;
} Census;

static Census census_of(const uint32_t *words, size_t bytes)
{
    Census census = {0};
    bool *is_open = calloc(words[HEADER_BOUND], sizeof *is_open);
    const uint32_t *end = words + bytes / sizeof *words;
    for (const uint32_t *in = words + HEADER_WORDS; is_open && in < end; in += length_of(in)) {
        uint32_t opcode = opcode_of(in);
        census.shuffles +=
            opcode == OP_CAPABILITY ? in[1] > 61 && in[1] <= 68 : opcode >= 333 && opcode <= 366;
        census.float_controls += (opcode == OP_CAPABILITY && in[1] == 4466) ||
                                 (opcode == OP_EXECUTION_MODE && in[2] == 4461);
        if (opcode >= 48 && opcode <= OP_SPEC_CONSTANT_OP)
            is_open[in[2]] = true;
        census.open_array_lengths += opcode == 28 && is_open[in[3]];
    }
    free(is_open);
    return census;
}

static Census adapted(const KernelInfo *kernel, int type, ModuleFeatures features)
{
    KernelConstant constants[BACKEND_MAX_CONSTANTS];
    for (int i = 0; i < BACKEND_MAX_CONSTANTS; i++)
        constants[i].value = 4;
    Blob code = code_unpack(&kernel->spirv[type][0]), module;
    KernelSpec spec = {.spirv = code.data, .spirv_bytes = code.bytes, .constants = constants};
    Error error;
    if (adapt_module(&spec, &features, &module, &error))
        exit(EXIT_FAILURE);
    Census census = census_of(module.data, module.bytes);
    EXPECT(features.shuffles == (census.shuffles > 0));
    free(module.data);
    free(code.data);
    return census;
}

static void check_modules(int type)
{
    const KernelInfo *kernels[] = {&reduce_elements_kernel, &gemm_gpu_kernel,
                                   &attention_gpu_kernel};
    for (int i = 0; i < 3; i++) {
        Blob code = code_unpack(&kernels[i]->spirv[type][0]);
        Census before = census_of(code.data, code.bytes);
        free(code.data);
        Census strong = adapted(kernels[i], type, (ModuleFeatures){true, true, true, true});
        Census weak = adapted(kernels[i], type, (ModuleFeatures){0});
        EXPECT(before.open_array_lengths > 0 && strong.open_array_lengths == 0);
        EXPECT(strong.float_controls == 2 && weak.float_controls == 0);
        EXPECT((i > 0 || strong.shuffles > 1) && weak.shuffles == 0);
    }
    ModuleFeatures only_float32 = {.preserves_float32 = true};
    EXPECT(adapted(kernels[0], type, only_float32).float_controls == (type == 3 ? 0 : 2));
}

static void check_quirks(void)
{
    const struct {
        DriverIdentity identity;
        Quirks expected;
    } devices[] = {
        {{VENDOR_AMD, VK_DRIVER_ID_AMD_PROPRIETARY, 32, false}, {true, false, false}}, /* RX 6800 */
        {{VENDOR_AMD, VK_DRIVER_ID_AMD_PROPRIETARY, 32, true}, {false, false, false}}, /* RX 7900 */
        {{VENDOR_AMD, VK_DRIVER_ID_MESA_RADV, 32, true}, {false, false, false}},
        {{VENDOR_AMD, VK_DRIVER_ID_MOLTENVK, 32, false}, {false, true, false}},
        {{VENDOR_APPLE, VK_DRIVER_ID_MOLTENVK, 4, false}, {false, false, false}},
        {{VENDOR_INTEL, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, 8, true},
         {true, false, false}}, /* A770 */
        {{VENDOR_INTEL, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, 16, true},
         {false, false, false}}, /* B580 */
        {{0x13b5, VK_DRIVER_ID_MESA_PANVK, 16, false}, {false, false, true}},
        {{VENDOR_NVIDIA, VK_DRIVER_ID_NVIDIA_PROPRIETARY, 32, false}, {false, false, false}},
    };
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
        Quirks quirks = vulkan_quirks(devices[i].identity);
        EXPECT(quirks.shuns_matrix_units == devices[i].expected.shuns_matrix_units);
        EXPECT(quirks.shuns_shuffles == devices[i].expected.shuns_shuffles);
        EXPECT(quirks.needs_loop_exits == devices[i].expected.needs_loop_exits);
    }
}

int main(void)
{
    for (int type = 0; type < 4; type++)
        check_modules(type);
    check_quirks();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
