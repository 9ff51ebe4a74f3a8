#include "case.h"

#include "compare.h"

#include <stdarg.h>
#include <stdio.h>

void case_fail(Case *c, const char *format, ...)
{
    if (c->outcome.verdict != VERDICT_PASS)
        return;
    char detail[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    snprintf(c->outcome.message, sizeof c->outcome.message, "%s: %s", c->id, detail);
    c->outcome.verdict = VERDICT_FAIL;
}

void case_call(Case *c, PolyopStatus status)
{
    if (status == STATUS_SUCCESS || c->outcome.verdict != VERDICT_PASS)
        return;
    case_fail(c, "%s: %s", polyop_status_name(status), polyop_last_error());
    c->outcome.status = status;
    if (status == STATUS_NOT_SUPPORTED)
        c->outcome.verdict = VERDICT_UNSUPPORTED;
}

PolyopTensor *case_upload(Case *c, const Array *array)
{
    PolyopTensor *tensor = NULL;
    if (array)
        case_call(c, array_upload(array, c->device, &tensor));
    return tensor;
}

void case_expect_array(Case *c, const char *name, const Array *got, const Array *expected)
{
    if (c->outcome.verdict != VERDICT_PASS)
        return;
    Comparison comparison = compare_arrays(got, expected);
    c->outcome.checks++;
    c->outcome.worst = fmax(c->outcome.worst, comparison.worst);
    if (!comparison.equal)
        case_fail(c, "%s: %s", name, comparison.message);
}

void case_expect(Case *c, const char *name, PolyopTensor *got, const Array *expected)
{
    if (!got)
        case_fail(c, "%s: the call gave no tensor", name);
    if (c->outcome.verdict != VERDICT_PASS)
        return;
    Array *downloaded = NULL;
    case_call(c, array_download(&c->arena, got, &downloaded));
    case_expect_array(c, name, downloaded, expected);
}
