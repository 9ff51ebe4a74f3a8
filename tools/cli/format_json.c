#include "emit.h"
#include "formats.h"

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static void write_case(FILE *stream, const CaseResult *result)
{
    emit(stream, AS_JSON,
         "    {\"id\": \"%s\", \"family\": \"%s\", \"verdict\": \"%s\", \"error\": ", result->id,
         result->family, verdict_names[result->verdict]);
    if (isfinite(result->worst))
        fprintf(stream, "%.6g", result->worst);
    else
        fputs("null", stream);
    fprintf(stream, ", \"seconds\": %.4f", result->seconds);
    if (*result->message)
        emit(stream, AS_JSON, ", \"message\": \"%s\"", result->message);
    fputc('}', stream);
}

void write_json(FILE *stream, const Matrix *matrix)
{
    const Report *report = matrix->reports;
    emit(stream, AS_JSON,
         "{\n  \"format\": \"" REPORT_FORMAT "\",\n  \"version\": %d,\n"
         "  \"library\": \"%s\",\n  \"suite\": \"%s\",\n"
         "  \"started\": \"%s\",\n  \"seconds\": %.3f,\n"
         "  \"seed\": \"%s\",\n  \"strict\": %s,\n  \"guards\": %s,\n",
         REPORT_VERSION, report->library, report->suite, report->started, report->seconds,
         report->seed, truth(report->strict), truth(report->guards));
    emit(stream, AS_JSON,
         "  \"device\": {\n    \"selector\": \"%s\",\n    \"name\": \"%s\",\n"
         "    \"kind\": \"%s\",\n    \"driver\": \"%s\",\n    \"kernels\": \"%s\",\n"
         "    \"gemm\": \"%s\",\n    \"settings\": \"%s\"\n  },\n",
         report->device.selector, report->device.name, report->device.kind, report->device.driver,
         report->device.kernels, report->device.gemm, report->device.settings);
    emit(stream, AS_JSON,
         "  \"replay\": \"%s\",\n  \"passed\": %s,\n  \"problem\": \"%s\",\n"
         "  \"selected\": %d,\n  \"counts\": {",
         report->replay, truth(report_passed(report)), report->problem, report->selected);
    Tally tally = tally_of(report->cases, report->case_count);
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
        fprintf(stream, "%s\"%s\": %d", verdict ? ", " : "", verdict_names[verdict],
                tally.counts[verdict]);
    fputs("},\n  \"cases\": [", stream);
    for (int i = 0; i < report->case_count; i++) {
        fputs(i ? ",\n" : "\n", stream);
        write_case(stream, &report->cases[i]);
    }
    fputs("\n  ]\n}\n", stream);
}
