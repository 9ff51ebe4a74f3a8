#include "backend/shared/complaints.h"

#include <string.h>

Error complaint_log(const BackendOptions *options, const char *source, const char *text)
{
    Error complaint;
    error_set(&complaint, STATUS_INTERNAL_ERROR, "%s: %s", source, text);
    for (char *newline = complaint.text; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    options->log(options->log_user_data, POLYOP_LOG_ERROR, complaint.text);
    return complaint;
}
