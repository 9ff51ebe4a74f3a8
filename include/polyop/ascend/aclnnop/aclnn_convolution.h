/* Ascend declares aclnnConvTbc here too. Its other convolutions are not provided. */
#ifndef POLYOP_ASCEND_ACLNN_CONVOLUTION_H
#define POLYOP_ASCEND_ACLNN_CONVOLUTION_H

#include <aclnnop/aclnn_conv_tbc.h>

#endif
