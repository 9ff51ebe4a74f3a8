/* Built as C and as C++, in each of the three ways in which a program can meet the bare names. */
#ifdef AFTER_XLIB
#define Status int
#endif

#include <polyop/polyop.h>

#include <string.h>

#ifdef POLYOP_NO_STANDARD_NAMES
/* These clash with any bare name that the headers leave behind. */
typedef struct {
    char own;
} Status, DataType, Layout, Shape, Tensor;
#if defined(STATUS_SUCCESS) || defined(TYPE_FLOAT32) || defined(LAYOUT_CHANNELS_FIRST)
#error "a bare name is defined"
#endif
typedef PolyopStatus UserStatus;
typedef PolyopTensor *UserTensor;
#else
typedef Status UserStatus;
typedef Tensor UserTensor;
#endif

int main(void)
{
    UserTensor sum = NULL;
    UserStatus status = polyop_add(NULL, NULL, &sum);
    return strcmp(polyop_status_name((PolyopStatus)status), "STATUS_UNINITIALIZED_OBJECT") != 0;
}
