#include "emit.h"
#include "translate.h"

#include "backend/backend.h"
#include "base/types.h"

#include <string.h>

/* Specialization constants 0 to 4 are the ones that every kernel has. */
enum {
    FIRST_DECLARED_CONSTANT = 5
};

bool variant_is_needed(const Kernel *kernel, Variant variant)
{
    if (!kernel->types[variant.type])
        return false;
    bool narrow = variant.type == KERNEL_F16 || variant.type == KERNEL_BF16;
    bool may_store_16_bits = false;
    FOR_EACH_DECLARED (buffer, kernel, DECLARE_BUFFER)
        may_store_16_bits |= buffer->written && (buffer_has_any_type(buffer) ||
                                                 (narrow && strcmp(buffer->type, "T") == 0));
    return may_store_16_bits || !variant.storage16;
}

static void mark_line(Text *out, const Declaration *declaration)
{
    text_print(out, "#line %d \"%s\"\n", declaration->place.line, declaration->place.file);
}

static TypeSet types_of_size(int bytes)
{
    TypeSet set = 0;
    for (int type = 0; type < TYPE_COUNT; type++)
        set |= dtype_traits((DataType)type)->block_bytes == bytes ? TYPE_BIT(type) : 0;
    return set;
}

static void emit_types(Text *out)
{
#define DEFINE_TYPE(extra, id, ...) text_print(out, "#define " #id " %d\n", POLYOP_TYPE_##id);
    FOR_EACH_TYPE(DEFINE_TYPE, 0)
    text_print(out,
               "#define TYPE_IN(type, set) (((set) >> (type) & 1u) != 0u)\n"
               "#define TYPE_IS_INTEGER(type) TYPE_IN(type, %uu)\n"
               "#define TYPE_IS_SIGNED_INTEGER(type) TYPE_IN(type, %uu)\n"
               "#define TYPE_BYTES(type) "
               "(TYPE_IN(type, %uu) ? 1 : TYPE_IN(type, %uu) ? 2 : TYPE_IN(type, %uu) ? 4 : 8)\n",
               (TypeSet)TYPES_INTEGER, (TypeSet)TYPES_SIGNED_INTEGER, types_of_size(1),
               types_of_size(2), types_of_size(4));
}

static void emit_defines(Text *out, const Kernel *kernel)
{
    for (int kind = DECLARE_DEFINE; kind <= DECLARE_ENUMERATOR; kind++)
        FOR_EACH_DECLARED (define, kernel, (DeclarationKind)kind)
            text_print(out, "#define %s %s\n", define->name, define->value);
    unsigned slot = 0;
    FOR_EACH_DECLARED (buffer, kernel, DECLARE_BUFFER) {
        if (buffer->optional)
            text_print(out, "#define %s_bit %uu\n", buffer->name, 1u << slot);
        if (!buffer_has_any_type(buffer))
            text_print(out, "#define %s_type %s_TYPE\n", buffer->name,
                       strcmp(buffer->type, "real") == 0   ? "REAL"
                       : strcmp(buffer->type, "uint") == 0 ? "UINT"
                                                           : "T");
        slot++;
    }
}

static void emit_parameter_fields(Text *out, const Kernel *kernel)
{
    for (int kind = DECLARE_REAL; kind <= DECLARE_WORD; kind++) {
        FOR_EACH_DECLARED (parameter, kernel, (DeclarationKind)kind) {
            mark_line(out, parameter);
            text_print(out, "    %s %s%s;\n", parameter->type, parameter->name,
                       parameter->length ? format_string("[%d]", parameter->length) : "");
        }
    }
    text_print(out, "    uint item_count;\n    uint launch_flags;\n");
}

static void emit_accessors(Text *out, const Kernel *kernel)
{
    int slot = 0;
    FOR_EACH_DECLARED (buffer, kernel, DECLARE_BUFFER) {
        mark_line(out, buffer);
        text_print(out, "%s_BUFFER(%d, %s)\n", buffer->written ? "WRITTEN" : "READ", slot++,
                   buffer->name);
    }
}

static bool fits_push_constants(const Kernel *kernel, int type)
{
    int bytes = (type == KERNEL_F64 ? 8 : 4) * kernel_count(kernel, DECLARE_REAL) +
                8 * kernel_count(kernel, DECLARE_DIVISOR) +
                4 * (kernel_count(kernel, DECLARE_WORD) + 2);
    return bytes <= BACKEND_PUSH_CONSTANT_BYTES;
}

Text emit_glsl_requirements(const Kernel *kernel, Variant variant)
{
    Text out = {0};
    text_print(&out, "#version 450\n");
    FOR_EACH_DECLARED (extension, kernel, DECLARE_EXTENSION)
        if (!extension->type || strcmp(extension->type, type_names[variant.type]) == 0)
            text_print(&out, "#extension %s : require\n", extension->name);
    return out;
}

Text emit_glsl(const Kernel *kernel, Variant variant, const char *prelude)
{
    static const DataType dtypes[KERNEL_TYPE_COUNT] = {TYPE_FLOAT32, TYPE_FLOAT16, TYPE_BFLOAT16,
                                                       TYPE_FLOAT64};
    Text out = emit_glsl_requirements(kernel, variant);
    emit_types(&out);
    text_print(&out, "#define T_TYPE %d\n#define STORAGE16 %d\n#line 1 \"%s\"\n%s",
               dtypes[variant.type], variant.storage16, GLSL_PRELUDE, prelude);
    emit_defines(&out, kernel);

    int id = FIRST_DECLARED_CONSTANT;
    FOR_EACH_DECLARED (constant, kernel, DECLARE_CONSTANT) {
        mark_line(&out, constant);
        text_print(&out, "layout(constant_id = %d) const uint %s = 1u;\n", id++, constant->name);
    }
    FOR_EACH_DECLARED (buffer, kernel, DECLARE_BUFFER)
        if (buffer_has_any_type(buffer))
            text_print(&out, "layout(constant_id = %d) const uint %s_type = T_TYPE;\n", id++,
                       buffer->name);

    if (fits_push_constants(kernel, variant.type))
        text_print(&out, "layout(push_constant, std430) uniform Parameters {\n");
    else
        text_print(&out, "layout(binding = %d, std430) restrict readonly buffer Parameters {\n",
                   kernel_count(kernel, DECLARE_BUFFER));
    emit_parameter_fields(&out, kernel);
    text_print(&out, "} args;\n");

    emit_accessors(&out, kernel);
    FOR_EACH_DECLARED (array, kernel, DECLARE_SHARED) {
        mark_line(&out, array);
        text_print(&out, "shared %s %s[%s];\n", array->type, array->name, array->value);
    }
    translate(&out, kernel->code.data,
              variant.type == KERNEL_F64 ? LANGUAGE_GLSL_DOUBLE : LANGUAGE_GLSL_FLOAT);
    text_print(&out, "void main() { RUN_ITEMS }\n");
    return out;
}

static void emit_opencl_entry_point(Text *out, const Kernel *kernel)
{
    text_print(out, "ENTRY_POINT polyop_%s(", kernel->name);
    FOR_EACH_DECLARED (buffer, kernel, DECLARE_BUFFER)
        text_print(out, "global uchar *%s_data, uint2 %s_offset, ", buffer->name, buffer->name);
    text_print(out, "Parameters parameters%s)\n{\n",
               kernel->image ? ", read_only image1d_buffer_t image" : "");
    FOR_EACH_DECLARED (array, kernel, DECLARE_SHARED) {
        mark_line(out, array);
        text_print(out, "    local %s %s_array[%s];\n", array->type, array->name, array->value);
    }
    text_print(out, "    const Context whole_context = {&parameters");
    FOR_EACH_DECLARED (buffer, kernel, DECLARE_BUFFER)
        text_print(out, ", %s_data + BYTE_OFFSET(%s_offset)", buffer->name, buffer->name);
    FOR_EACH_DECLARED (array, kernel, DECLARE_SHARED)
        text_print(out, ", %s_array", array->name);
    if (kernel->image)
        text_print(out, ", BYTE_OFFSET(%s_offset) / 16", kernel->image);
    text_print(out, "};\n    const Context *context = &whole_context;\n    RUN_ITEMS\n}\n");
}

Text emit_opencl(const Kernel *kernel, const char *prelude)
{
    Text out = {0};
    emit_types(&out);
    text_print(&out, "#line 1 \"%s\"\n%s", OPENCL_PRELUDE, prelude);
    emit_defines(&out, kernel);
    text_print(&out, "typedef struct {\n");
    emit_parameter_fields(&out, kernel);
    text_print(&out, "} Parameters;\ntypedef struct {\n    const Parameters *parameters;\n");
    FOR_EACH_DECLARED (buffer, kernel, DECLARE_BUFFER)
        text_print(&out, "    global uchar *%s_data;\n", buffer->name);
    FOR_EACH_DECLARED (array, kernel, DECLARE_SHARED)
        text_print(&out, "    local %s *%s_array;\n", array->type, array->name);
    /* No struct can hold an image. */
    text_print(&out,
               "%s} Context;\n#define CONTEXT context%s\n"
               "#define CONTEXT_PARAMETERS const Context *context%s\n",
               kernel->image ? "    size_t first_texel;\n" : "", kernel->image ? ", image" : "",
               kernel->image ? ", read_only image1d_buffer_t image" : "");

    emit_accessors(&out, kernel);
    FOR_EACH_DECLARED (array, kernel, DECLARE_SHARED)
        text_print(&out, "#define %s (context->%s_array)\n", array->name, array->name);
    translate(&out, kernel->code.data, LANGUAGE_OPENCL);
    emit_opencl_entry_point(&out, kernel);
    return out;
}
