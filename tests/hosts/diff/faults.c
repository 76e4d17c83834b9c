// Correct kernels, each with a fault that only a faulty driver compiles into it.
#include "suite.h"
