/* Members that it does not know are ignored, so that the format can grow within a version. */
#include "formats.h"
#include "json.h"

#include <limits.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 256,
    MAX_OPERATORS = 10000 /* a matrix takes time with their square */
};

static const char *text_in(const Json *json, JsonValue object, const char *name)
{
    const char *text = json_string(json, json_member(json, object, name));
    return text ? text : "";
}

static double number_in(const Json *json, JsonValue object, const char *name)
{
    return json_number(json, json_member(json, object, name));
}

/* What is wrong with it, or NULL. */
static const char *read_case(const Json *json, JsonValue object, Report *report)
{
    bool unbounded = json_is(json, json_member(json, object, "error"), "null");
    CaseResult result = {.id = text_in(json, object, "id"),
                         .family = text_in(json, object, "family"),
                         .worst = unbounded ? INFINITY : number_in(json, object, "error"),
                         .seconds = fmax(0, number_in(json, object, "seconds")),
                         .message = text_in(json, object, "message")};
    const char *verdict = text_in(json, object, "verdict");
    while (result.verdict < VERDICT_COUNT && strcmp(verdict, verdict_names[result.verdict]) != 0)
        result.verdict++;
    if (!strchr(result.id, '/') || strlen(result.id) >= MAX_NAME_BYTES)
        return "\"id\" must be a string such as \"relu_forward/f32/first/0\"";
    if (result.verdict == VERDICT_COUNT)
        return "\"verdict\" must be pass, fail, unsupported, crash or timeout";
    if (!(result.worst >= 0))
        return "\"error\" must be null or a number that is not negative";
    report_add(report, result);
    return NULL;
}

static bool read_cases(const Json *json, Report *report, Explanation *why_not)
{
    JsonValue array = json_member(json, JSON_ROOT, "cases"), element = JSON_MISSING;
    int length = json_length(json, array), operators = 0;
    if (length < 0)
        snprintf(why_not->text, sizeof why_not->text, "it has no array \"cases\"");
    for (int i = 0; i < length; i++) {
        element = json_element(json, array, element);
        const char *fault = read_case(json, element, report);
        if (!fault && i > 0 && strcmp(report->cases[i].op, report->cases[i - 1].op) != 0 &&
            ++operators == MAX_OPERATORS)
            fault = "there are too many operators, or their cases do not lie together";
        if (fault) {
            snprintf(why_not->text, sizeof why_not->text, "in cases[%d], %s", i, fault);
            return false;
        }
    }
    return length >= 0;
}

static void read_heading(const Json *json, JsonValue device, Report *report)
{
    const struct {
        JsonValue object;
        const char *name, **text;
    } texts[] = {
        {JSON_ROOT, "library", &report->library},       {JSON_ROOT, "suite", &report->suite},
        {JSON_ROOT, "started", &report->started},       {JSON_ROOT, "seed", &report->seed},
        {JSON_ROOT, "problem", &report->problem},       {JSON_ROOT, "replay", &report->replay},
        {device, "selector", &report->device.selector}, {device, "name", &report->device.name},
        {device, "kind", &report->device.kind},         {device, "driver", &report->device.driver},
        {device, "kernels", &report->device.kernels},   {device, "gemm", &report->device.gemm},
        {device, "settings", &report->device.settings},
    };
    for (int i = 0; i < LENGTH(texts); i++)
        *texts[i].text = report_keep(report, text_in(json, texts[i].object, texts[i].name));
    report->seconds = fmax(0, number_in(json, JSON_ROOT, "seconds"));
    report->selected = (int)fmin(fmax(0, number_in(json, JSON_ROOT, "selected")), INT_MAX);
    report->strict = json_is(json, json_member(json, JSON_ROOT, "strict"), "true");
    report->guards = json_is(json, json_member(json, JSON_ROOT, "guards"), "true");
}

static bool read_report(const Json *json, Report *report, Explanation *why_not)
{
    double version = number_in(json, JSON_ROOT, "version");
    JsonValue device = json_member(json, JSON_ROOT, "device");
    if (strcmp(text_in(json, JSON_ROOT, "format"), REPORT_FORMAT) != 0 || isnan(version)) {
        snprintf(why_not->text, sizeof why_not->text,
                 "it is not a report from `polyop conform --json`");
    } else if (version != REPORT_VERSION) {
        snprintf(why_not->text, sizeof why_not->text,
                 "its format is version %g, and polyop %s reads version %d%s", version,
                 polyop_version(), REPORT_VERSION,
                 version > REPORT_VERSION ? "; use a newer polyop" : "");
    } else if (!json_string(json, json_member(json, device, "name"))) {
        snprintf(why_not->text, sizeof why_not->text, "it has no \"device\" with a \"name\"");
    } else {
        read_heading(json, device, report);
        return read_cases(json, report, why_not);
    }
    return false;
}

bool read_json(const char *path, Report *report, Explanation *why_not)
{
    *report = (Report){0};
    Json *json = json_load(path, why_not);
    if (!json)
        return false;
    bool read = read_report(json, report, why_not);
    json_free(json);
    return read;
}
