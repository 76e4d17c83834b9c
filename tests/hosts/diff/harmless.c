// Correct kernels whose results differ between correct devices.
#include "suite.h"
