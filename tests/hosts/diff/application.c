// Kernels that a comparison of a whole application must get past.
#include "suite.h"
