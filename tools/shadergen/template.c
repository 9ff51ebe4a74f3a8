#include "template.h"

#include "backend/backend.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *const type_names[KERNEL_TYPE_COUNT] = {"f32", "f16", "bf16", "f64"};

typedef struct {
    Template *template;
    Kernel *preamble; /* what precedes the first @kernel belongs to all of them */
    Kernel *kernel;
    bool makes_twins;
} Parser;

/* The rest of a directive's line. */
typedef struct {
    const char *next;
    Place place;
} Cursor;

static void parse_file(Parser *parser, const char *file, Place wanted_at);

static bool at_end(Cursor *cursor)
{
    while (isspace((unsigned char)*cursor->next))
        cursor->next++;
    return *cursor->next == '\0';
}

static bool accept(Cursor *cursor, char mark)
{
    if (at_end(cursor) || *cursor->next != mark)
        return false;
    cursor->next++;
    return true;
}

static const char *take_word(Cursor *cursor, const char *expected)
{
    at_end(cursor);
    const char *start = cursor->next;
    while (isalnum((unsigned char)*cursor->next) || *cursor->next == '_')
        cursor->next++;
    if (cursor->next == start)
        fail(cursor->place, "expected %s", expected);
    return format_string("%.*s", (int)(cursor->next - start), start);
}

/* The text up to a closing mark, or with '\0' up to the end of the line. */
static const char *take_until(Cursor *cursor, char mark, const char *expected)
{
    at_end(cursor);
    const char *start = cursor->next;
    const char *end = strchr(start, mark);
    if (!end || end == start)
        fail(cursor->place, "expected %s", expected);
    cursor->next = mark ? end + 1 : end;
    while (isspace((unsigned char)end[-1]))
        end--;
    return format_string("%.*s", (int)(end - start), start);
}

static const Declaration *find_declaration(const Kernel *kernel, const char *name)
{
    for (int i = 0; i < kernel->declaration_count; i++)
        if (strcmp(kernel->declarations[i].name, name) == 0)
            return &kernel->declarations[i];
    return NULL;
}

static Declaration *declare_as(Kernel *kernel, const Cursor *cursor, DeclarationKind kind,
                               const char *type, const char *name)
{
    const Declaration *earlier = find_declaration(kernel, name);
    if (earlier)
        fail(cursor->place, "'%s' is already declared at %s:%d", name, earlier->place.file,
             earlier->place.line);
    if (kernel->declaration_count == MAX_DECLARATIONS)
        fail(cursor->place, "a kernel takes at most %d declarations", MAX_DECLARATIONS);
    Declaration *declaration = &kernel->declarations[kernel->declaration_count++];
    *declaration = (Declaration){.kind = kind, .place = cursor->place, .name = name, .type = type};
    return declaration;
}

static Declaration *declare(Kernel *kernel, Cursor *cursor, DeclarationKind kind, const char *type)
{
    return declare_as(kernel, cursor, kind, type, take_word(cursor, "a name"));
}

static void parse_kernel(Parser *parser, Cursor *cursor)
{
    Template *template = parser->template;
    const char *name = take_word(cursor, "the kernel's name");
    for (int i = 0; i < template->kernel_count; i++)
        if (strcmp(template->kernels[i]->name, name) == 0)
            fail(cursor->place, "there is already a kernel '%s'", name);
    if (template->kernel_count == MAX_KERNELS)
        fail(cursor->place, "a template holds at most %d kernels", MAX_KERNELS);
    Kernel *kernel = allocate_zeroed(sizeof *kernel);
    *kernel = *parser->preamble;
    kernel->name = name;
    kernel->place = cursor->place;
    kernel->code = (Text){0};
    text_add(&kernel->code, parser->preamble->code.data, parser->preamble->code.length);
    parser->kernel = template->kernels[template->kernel_count++] = kernel;
}

static void parse_types(Parser *parser, Cursor *cursor)
{
    memset(parser->kernel->types, 0, sizeof parser->kernel->types);
    do {
        const char *name = take_word(cursor, "a type");
        int type = 0;
        while (type < KERNEL_TYPE_COUNT && strcmp(name, type_names[type]) != 0)
            type++;
        if (type == KERNEL_TYPE_COUNT)
            fail(cursor->place, "unknown type '%s': use f32, f16, bf16 or f64", name);
        parser->kernel->types[type] = true;
    } while (!at_end(cursor));
}

static void parse_include(Parser *parser, Cursor *cursor)
{
    Kernel *kernel = parser->kernel;
    const char *file = format_string("shaders/%s", take_until(cursor, '\0', "a file name"));
    for (int i = 0; i < kernel->included_count; i++)
        if (strcmp(kernel->included[i], file) == 0)
            return;
    if (kernel->included_count == MAX_FILES)
        fail(cursor->place, "a kernel includes at most %d files", MAX_FILES);
    kernel->included[kernel->included_count++] = file;
    parse_file(parser, file, cursor->place);
}

static void parse_define(Parser *parser, Cursor *cursor)
{
    Declaration *define = declare(parser->kernel, cursor, DECLARE_DEFINE, NULL);
    define->value = take_until(cursor, '\0', "a value");
}

/* A second line for the same enum carries on counting. */
static void parse_enum(Parser *parser, Cursor *cursor)
{
    const char *name = take_word(cursor, "the enum's name");
    int value = 0;
    FOR_EACH_DECLARED (enumerator, parser->kernel, DECLARE_ENUMERATOR)
        value += strcmp(enumerator->type, name) == 0;
    do {
        declare(parser->kernel, cursor, DECLARE_ENUMERATOR, name)->value =
            format_string("%du", value++);
    } while (!at_end(cursor));
}

static int parse_array_length(const Kernel *kernel, Cursor *cursor)
{
    const char *text = take_until(cursor, ']', "a length and ']'");
    const Declaration *define = find_declaration(kernel, text);
    char *end;
    long length = strtol(define && define->value ? define->value : text, &end, 10);
    if ((*end && *end != 'u') || length < 1 || length > BACKEND_MAX_PARAMETER_BYTES)
        fail(cursor->place, "the length '%s' is neither a small number nor a @define of one", text);
    return (int)length;
}

static void declare_constant_array(Kernel *kernel, Cursor *cursor, const char *name)
{
    Text list = {0}, calls = {0};
    for (int i = 0, length = parse_array_length(kernel, cursor); i < length; i++) {
        const char *element = format_string("%s_%d", name, i);
        declare_as(kernel, cursor, DECLARE_CONSTANT, "uint", element);
        text_print(&list, "%s%s", i ? ", " : "", element);
        text_print(&calls, " F(%s)", element);
    }
    text_print(&kernel->code, "#define ALL_OF_%s %s\n#define FOR_ALL_OF_%s(F)%s\n", name, list.data,
               name, calls.data);
}

static void parse_constant(Parser *parser, Cursor *cursor)
{
    do {
        const char *name = take_word(cursor, "a name");
        if (accept(cursor, '['))
            declare_constant_array(parser->kernel, cursor, name);
        else
            declare_as(parser->kernel, cursor, DECLARE_CONSTANT, "uint", name);
    } while (accept(cursor, ','));
}

static void parse_twin(Parser *parser, Cursor *cursor)
{
    Kernel *kernel = parser->kernel;
    if (!parser->makes_twins) {
        take_until(cursor, '\0', "a file name");
        return;
    }
    int own = kernel->declaration_count;
    parse_include(parser, cursor);
    kernel->is_twin = true;
    for (Declaration *added = kernel->declarations + own;
         added < kernel->declarations + kernel->declaration_count; added++) {
        if (added->kind >= DECLARE_REAL)
            fail(added->place, "a twin has its kernel's parameters, and cannot add '%s'",
                 added->name);
        added->is_twins = true;
    }
}

static void parse_extension(Parser *parser, Cursor *cursor)
{
    do {
        Declaration *extension = declare(parser->kernel, cursor, DECLARE_EXTENSION, NULL);
        if (accept(cursor, '('))
            extension->type = take_until(cursor, ')', "a type and ')'");
    } while (accept(cursor, ','));
}

static void parse_opencl(Parser *parser, Cursor *cursor)
{
    (void)cursor;
    parser->kernel->is_for_opencl = true;
}

static void parse_image(Parser *parser, Cursor *cursor)
{
    const Declaration *buffer = find_declaration(parser->kernel, take_word(cursor, "a buffer"));
    if (!buffer || buffer->kind != DECLARE_BUFFER || buffer->written)
        fail(cursor->place, "an image is of a buffer that is only read");
    parser->kernel->image = buffer->name;
    parser->kernel->is_for_opencl = true;
}

static void parse_shared(Parser *parser, Cursor *cursor)
{
    const char *type = take_word(cursor, "an element type");
    Declaration *array = declare(parser->kernel, cursor, DECLARE_SHARED, type);
    if (!accept(cursor, '['))
        fail(cursor->place, "expected the length of '%s' in brackets", array->name);
    array->value = take_until(cursor, ']', "a length and ']'");
}

static void parse_buffers(Parser *parser, Cursor *cursor, bool written)
{
    do {
        const char *type = take_word(cursor, "an element type");
        if (strcmp(type, "T") != 0 && strcmp(type, "real") != 0 && strcmp(type, "uint") != 0 &&
            strcmp(type, "any") != 0)
            fail(cursor->place, "unknown buffer type '%s': use T, real, uint or any", type);
        Declaration *buffer = declare(parser->kernel, cursor, DECLARE_BUFFER, type);
        buffer->written = written;
        buffer->optional = accept(cursor, '?');
    } while (accept(cursor, ','));
}

static void parse_read(Parser *parser, Cursor *cursor)
{
    parse_buffers(parser, cursor, false);
}

static void parse_write(Parser *parser, Cursor *cursor)
{
    parse_buffers(parser, cursor, true);
}

static void parse_param(Parser *parser, Cursor *cursor)
{
    do {
        const char *type = take_word(cursor, "a parameter type");
        DeclarationKind kind = DECLARE_WORD;
        if (strcmp(type, "real") == 0)
            kind = DECLARE_REAL;
        else if (strcmp(type, "Divisor") == 0)
            kind = DECLARE_DIVISOR;
        else if (strcmp(type, "uint") != 0 && strcmp(type, "int") != 0)
            fail(cursor->place, "unknown parameter type '%s': use uint, int, real or Divisor",
                 type);
        Declaration *parameter = declare(parser->kernel, cursor, kind, type);
        if (accept(cursor, '['))
            parameter->length = parse_array_length(parser->kernel, cursor);
    } while (accept(cursor, ','));
}

static void parse_directive(Parser *parser, Cursor *cursor)
{
    static const struct {
        const char *name;
        void (*parse)(Parser *, Cursor *);
    } directives[] = {
        {"kernel", parse_kernel}, {"types", parse_types},         {"include", parse_include},
        {"define", parse_define}, {"enum", parse_enum},           {"constant", parse_constant},
        {"shared", parse_shared}, {"read", parse_read},           {"write", parse_write},
        {"param", parse_param},   {"extension", parse_extension}, {"opencl", parse_opencl},
        {"twin", parse_twin},     {"image", parse_image},
    };
    const char *name = take_word(cursor, "a directive after '@'");
    for (size_t i = 0; i < sizeof directives / sizeof directives[0]; i++) {
        if (strcmp(name, directives[i].name) == 0) {
            directives[i].parse(parser, cursor);
            if (!at_end(cursor))
                fail(cursor->place, "unexpected '%s' after @%s", cursor->next, name);
            return;
        }
    }
    fail(cursor->place, "unknown directive '@%s'", name);
}

static void parse_file(Parser *parser, const char *file, Place wanted_at)
{
    char *line = template_read_source(parser->template, file, wanted_at);
    bool needs_marker = true;
    for (int number = 1; line; number++) {
        char *end = strchr(line, '\n');
        if (end)
            *end = '\0';
        Cursor cursor = {line, {file, number}};
        if (accept(&cursor, '@')) {
            parse_directive(parser, &cursor);
            needs_marker = true;
        } else if (!needs_marker || !at_end(&cursor)) {
            if (needs_marker)
                text_print(&parser->kernel->code, "#line %d \"%s\"\n", number, file);
            text_print(&parser->kernel->code, "%s\n", line);
            needs_marker = false;
        }
        line = end ? end + 1 : NULL;
    }
}

static void check_kernel(const Kernel *kernel)
{
    enum {
        BUILT_IN_CONSTANTS = 5,
        BUILT_IN_WORDS = 2
    };
    if (!memchr(kernel->types, true, sizeof kernel->types))
        fail(kernel->place, "kernel '%s' has no @types", kernel->name);
    if (!kernel->code.data || !strstr(kernel->code.data, "void run("))
        fail(kernel->place, "kernel '%s' does not define void run(uint item)", kernel->name);
    int buffers = kernel_count(kernel, DECLARE_BUFFER);
    if (buffers < 1 || buffers > BACKEND_MAX_BINDINGS)
        fail(kernel->place, "kernel '%s' has %d buffers; it takes 1 to %d", kernel->name, buffers,
             BACKEND_MAX_BINDINGS);
    int max_constants = BACKEND_MAX_CONSTANTS - BUILT_IN_CONSTANTS - buffers;
    if (kernel_count(kernel, DECLARE_CONSTANT) > max_constants)
        fail(kernel->place, "kernel '%s' has over %d constants", kernel->name, max_constants);
    int bytes = 8 * (kernel_count(kernel, DECLARE_REAL) + kernel_count(kernel, DECLARE_DIVISOR)) +
                4 * (kernel_count(kernel, DECLARE_WORD) + BUILT_IN_WORDS);
    if (bytes > BACKEND_MAX_PARAMETER_BYTES)
        fail(kernel->place, "kernel '%s' has %d bytes of parameters; the limit is %d", kernel->name,
             bytes, BACKEND_MAX_PARAMETER_BYTES);
}

static void parse_kernels(Template *template, const char *file, bool makes_twins)
{
    Kernel *preamble = allocate_zeroed(sizeof *preamble);
    Parser parser = {template, preamble, preamble, makes_twins};
    parse_file(&parser, file, (Place){file, 0});
}

/* What it adds comes last, so that the host's arguments fit both. Only models ask for twins. */
static Kernel *finished_twin(const Kernel *parsed)
{
    Kernel *twin = memcpy(allocate_zeroed(sizeof *twin), parsed, sizeof *twin);
    twin->name = format_string("%s_twin", parsed->name);
    twin->types[KERNEL_BF16] = twin->types[KERNEL_F64] = false;
    twin->declaration_count = 0;
    for (int is_twins = 0; is_twins < 2; is_twins++)
        for (int i = 0; i < parsed->declaration_count; i++)
            if (parsed->declarations[i].is_twins == is_twins)
                twin->declarations[twin->declaration_count++] = parsed->declarations[i];
    return twin;
}

static void add_kernel(Template *template, Kernel *kernel)
{
    if (template->kernel_count == MAX_KERNELS)
        fail(kernel->place, "a template holds at most %d kernels", MAX_KERNELS);
    check_kernel(kernel);
    template->kernels[template->kernel_count++] = kernel;
}

void template_parse(Template *template, const char *file)
{
    Template plain = {.root = template->root}, twins = plain;
    parse_kernels(&plain, file, false);
    parse_kernels(&twins, file, true);
    if (plain.kernel_count == 0)
        fail((Place){file, 0}, "there is no @kernel");
    template->dependencies = twins.dependencies;
    for (int i = 0; i < plain.kernel_count; i++) {
        Kernel *twin = twins.kernels[i]->is_twin ? finished_twin(twins.kernels[i]) : NULL;
        if (twin)
            add_kernel(template, twin);
        plain.kernels[i]->twin = twin;
        add_kernel(template, plain.kernels[i]);
    }
}

char *template_read_source(Template *template, const char *file, Place wanted_at)
{
    const char *path = format_string("%s/%s", template->root, file);
    Text source = {0}, code = {0};
    if (!file_read(path, &source))
        fail(wanted_at, "cannot read %s", path);
    text_print(&template->dependencies, " %s", escape_for_make(path));
    text_add(&code, "", 0);
    int line = 1;
    for (const char *next = source.data; *next;) {
        const char *end = next + 1;
        if (strncmp(next, "/*", 2) == 0) {
            end = strstr(next + 2, "*/");
            if (!end)
                fail((Place){file, line}, "this comment never ends");
            end += 2;
            text_add(&code, " ", 1);
        } else if (strncmp(next, "//", 2) == 0) {
            end = next + strcspn(next, "\n");
        } else if (*next != '\r' && *next != '\n') {
            text_add(&code, next, 1);
        }
        for (; next < end; next++) {
            if (*next == '\n') {
                text_add(&code, "\n", 1);
                line++;
            }
        }
    }
    return code.data;
}

int kernel_count(const Kernel *kernel, DeclarationKind kind)
{
    int count = 0;
    FOR_EACH_DECLARED (declaration, kernel, kind)
        count += declaration->length ? declaration->length : 1;
    return count;
}

bool buffer_has_any_type(const Declaration *buffer)
{
    return strcmp(buffer->type, "any") == 0;
}

char *escape_for_make(const char *path)
{
    Text escaped = {0};
    for (; *path; path++)
        text_print(&escaped, "%s%c", *path == ' ' || *path == '#' ? "\\" : "", *path);
    return escaped.data;
}
