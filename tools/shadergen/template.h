/* A parsed template. docs/kernels.md describes the language. */
#ifndef SHADERGEN_TEMPLATE_H
#define SHADERGEN_TEMPLATE_H

#include "text.h"

enum {
    MAX_DECLARATIONS = 384,
    MAX_KERNELS = 32,
    MAX_FILES = 32
};

/* In the order of the host's KernelType. */
enum {
    KERNEL_F32,
    KERNEL_F16,
    KERNEL_BF16,
    KERNEL_F64,
    KERNEL_TYPE_COUNT
};
extern const char *const type_names[KERNEL_TYPE_COUNT];

/* Parameters come last, in the order that they take in memory. */
typedef enum {
    DECLARE_EXTENSION,
    DECLARE_DEFINE,
    DECLARE_ENUMERATOR,
    DECLARE_SHARED,
    DECLARE_BUFFER,
    DECLARE_CONSTANT,
    DECLARE_REAL,
    DECLARE_DIVISOR,
    DECLARE_WORD
} DeclarationKind;

typedef struct {
    DeclarationKind kind;
    Place place;
    const char *name;
    const char *type;  /* as written; an enumerator's enum; the one that needs an extension */
    const char *value; /* of a define or enumerator; a shared array's length */
    int length;        /* of a parameter array, else 0 */
    bool written, optional;
    bool is_twins; /* only the twin has it */
} Declaration;

typedef struct Kernel {
    const char *name;
    Place place;
    bool types[KERNEL_TYPE_COUNT];
    bool is_for_opencl;
    const char *image; /* the buffer that it also sees as one; or NULL */
    bool is_twin;
    const struct Kernel *twin; /* which comes before it in the template */
    Declaration declarations[MAX_DECLARATIONS];
    int declaration_count;
    const char *included[MAX_FILES];
    int included_count;
    Text code; /* without comments or directives, with #line markers */
} Kernel;

typedef struct {
    const char *root; /* file names are relative to it */
    Kernel *kernels[MAX_KERNELS];
    int kernel_count;
    Text dependencies; /* every file read, as in a make rule */
} Template;

#define FOR_EACH_DECLARED(each, kernel, wanted)                                                    \
    for (const Declaration *(each) = (kernel)->declarations;                                       \
         (each) < (kernel)->declarations + (kernel)->declaration_count; (each)++)                  \
        if ((each)->kind == (wanted))

void template_parse(Template *template, const char *file);

/* A file below the root, with its comments blanked and its lines where they were. */
char *template_read_source(Template *template, const char *file, Place wanted_at);

/* How many of a kind there are, each element of an array counting as one. */
int kernel_count(const Kernel *kernel, DeclarationKind kind);

/* Whether the host tells the kernel this buffer's element type. */
bool buffer_has_any_type(const Declaration *buffer);

/* A path as a make rule spells it. */
char *escape_for_make(const char *path);

#endif
