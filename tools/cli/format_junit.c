/* One test suite, whose classes are the operators. A crash or a hang is an error. */
#include "emit.h"
#include "formats.h"

static void write_case(FILE *stream, const Report *report, const CaseResult *result)
{
    emit(stream, AS_XML, "    <testcase classname=\"%s.%s\" name=\"%s\" time=\"%.4f\"",
         result->family, result->op, result->id, result->seconds);
    if (result->verdict == VERDICT_PASS) {
        fputs("/>\n", stream);
    } else if (!report_rejects(report, result->verdict)) {
        emit(stream, AS_XML, "><skipped message=\"%s\"/></testcase>\n", result->message);
    } else {
        bool is_error = result->verdict == VERDICT_CRASH || result->verdict == VERDICT_TIMEOUT;
        const char *element = is_error ? "error" : "failure";
        emit(stream, AS_XML, "><%s type=\"%s\" message=\"%s\">%s\n%s%s</%s></testcase>\n", element,
             verdict_names[result->verdict], result->message, result->message, report->replay,
             result->id, element);
    }
}

static void write_properties(FILE *stream, const Report *report)
{
    const char *const properties[][2] = {{"device", report->device.name},
                                         {"selector", report->device.selector},
                                         {"kind", report->device.kind},
                                         {"driver", report->device.driver},
                                         {"kernels", report->device.kernels},
                                         {"gemm", report->device.gemm},
                                         {"settings", report->device.settings},
                                         {"library", report->library},
                                         {"suite", report->suite},
                                         {"seed", report->seed}};
    fputs("    <properties>\n", stream);
    for (int i = 0; i < LENGTH(properties); i++)
        emit(stream, AS_XML, "      <property name=\"%s\" value=\"%s\"/>\n", properties[i][0],
             properties[i][1]);
    fputs("    </properties>\n", stream);
}

void write_junit(FILE *stream, const Matrix *matrix)
{
    const Report *report = matrix->reports;
    Tally tally = tally_of(report->cases, report->case_count);
    int unsupported = tally.counts[VERDICT_UNSUPPORTED], skipped = report->strict ? 0 : unsupported;
    bool has_problem = *report->problem;
    emit(stream, AS_XML,
         "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
         "  <testsuite name=\"polyop conform on %s\" tests=\"%d\" failures=\"%d\" errors=\"%d\" "
         "skipped=\"%d\" time=\"%.3f\" timestamp=\"%s\">\n",
         report->device.name, report->case_count + has_problem,
         tally.counts[VERDICT_FAIL] + unsupported - skipped,
         tally.counts[VERDICT_CRASH] + tally.counts[VERDICT_TIMEOUT] + has_problem, skipped,
         report->seconds, report->started);
    write_properties(stream, report);
    for (int i = 0; i < report->case_count; i++)
        write_case(stream, report, &report->cases[i]);
    if (has_problem)
        emit(stream, AS_XML,
             "    <testcase classname=\"conform\" name=\"the run\"><error message=\"%s\"/>"
             "</testcase>\n",
             report->problem);
    fputs("  </testsuite>\n</testsuites>\n", stream);
}
