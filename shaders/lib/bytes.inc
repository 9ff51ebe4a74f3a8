/* dot_bytes(a, b): the sum of the products of two words' four signed bytes. DOT_PRODUCTS is whether Vulkan has
 * the instruction; without it, the backend takes it out of the module. On OpenCL it is 1, or 2 if the device lists
 * an extension for it: compilers define the macros of extensions that their devices lack. */
@constant DOT_PRODUCTS

#if GLSL
#extension GL_EXT_spirv_intrinsics : require
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6019, 6018], id = 4450)
uint packed_dot(uint first, uint second, spirv_literal int format);

uint dot_bytes(uint first, uint second)
{
    if (DOT_PRODUCTS != 0u)
        return packed_dot(first, second, 0);
    ivec4 products = (ivec4(uvec4(first) << uvec4(24, 16, 8, 0)) >> 24) * (ivec4(uvec4(second) << uvec4(24, 16, 8, 0)) >> 24);
    return uint(products.x + products.y + products.z + products.w);
}
#elif DOT_PRODUCTS == 2 && defined(cl_khr_integer_dot_product) && defined(__opencl_c_integer_dot_product_input_4x8bit_packed) && !defined(DECLARE_BUILT_INS)
#define dot_bytes(first, second) (uint)dot_4x8packed_ss_int(first, second)
#elif DOT_PRODUCTS == 2 && defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define dot_bytes(first, second) (uint)arm_dot(as_char4(first), as_char4(second))
#else
/* Intel's and AMD's compilers find their instruction in this. */
#define byte_of(word, which) (int)as_char4(word).s##which
#define dot_bytes(first, second) \
    (uint)(byte_of(first, 0) * byte_of(second, 0) + byte_of(first, 1) * byte_of(second, 1) + byte_of(first, 2) * byte_of(second, 2) + byte_of(first, 3) * byte_of(second, 3))
#endif

uint4 dot_bytes_with_each(uint first, uint4 others)
{
    return make_uint4(dot_bytes(first, others.x), dot_bytes(first, others.y), dot_bytes(first, others.z), dot_bytes(first, others.w));
}
