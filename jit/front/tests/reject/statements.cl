int statements(int x, int4 v) {
    if (y) {                                  // error: undeclared identifier 'y'
        break;                                // error: not in a loop
    }
    while (v) {}                              // error: must be a scalar
    switch (x) { case 1: case 1: ; }          // error: duplicate case value 1
    case 2: ;                                 // error: not in a switch
    goto nowhere;                             // error: undeclared label
    x = (1 + );                               // error: expected an expression
    __asm__ volatile("s_endpgm");              // our error: inline assembly
    return;                                   // error: must return a value
}
