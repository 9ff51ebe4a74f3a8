#include "onnx/read/lacks.h"

#include <stdio.h>
#include <string.h>

void lacks_add(Context *c, Lacks *lacks, const char *format, ...)
{
    char name[160];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    for (int i = 0; i < lacks->count; i++)
        if (!strcmp(lacks->names[i], name))
            return;
    if (lacks->count < MAX_LACKS)
        lacks->names[lacks->count++] = copy_text(c, &c->scratch, name);
}

/* Beside others the rule is left out, so that the list has room for many. */
void lacks_add_reason(Context *c, Lacks *lacks, const char *operation, const char *message)
{
    const char *rest = strstr(message, ", which is not supported");
    size_t length = rest ? (size_t)(rest - message) : strcspn(message, ";");
    lacks_add(c, lacks, "%s (%.*s)", operation, (int)(length < 100 ? length : 100), message);
    if (lacks->count == 1)
        error_set(&lacks->only, STATUS_NOT_SUPPORTED, "%s (%s)", operation, message);
}

void lacks_refuse(Context *c, const Lacks *lacks, const char *user)
{
    char list[ERROR_TEXT_SIZE - 80] = "";
    int listed = 0;
    for (size_t length = 0; listed < lacks->count; listed++) {
        if (length + strlen(lacks->names[listed]) + sizeof ", " > sizeof list)
            UNSUPPORTED(c, "the %s uses what is not supported: %s and %d more", user, list,
                        lacks->count - listed);
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", listed ? ", " : "",
                                   lacks->names[listed]);
    }
    if (listed > 0)
        UNSUPPORTED(c, "the %s uses what is not supported: %s", user,
                    listed == 1 && lacks->only.status ? lacks->only.text : list);
}
