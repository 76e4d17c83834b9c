#define PAIR(a, b) a ## b
#define BAD(a) #b                             // error: not followed by a macro parameter
#frobnicate                                   // error: invalid preprocessing directive
#else                                         // error: #else without #if
#if 1 +                                       // error: expected a value
#endif
#if 1 / 0                                     // error: division by zero
#endif
void f(void) { PAIR(1); }                     // error: too few arguments
#ifdef OPEN                                   // error: unterminated conditional
