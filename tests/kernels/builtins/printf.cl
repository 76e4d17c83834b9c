/* launch
global = 2
*/
kernel void prints(void) {
    char id = get_global_id(0);
    printf("%d %s %#x %5.2f|%v2hld|%.1v2hlf\n", (char)(id - 1), id ? "odd" : "even", 255, 1.5f, (int2)(id, -2), (float2)id);
    // prints: -1 even 0xff  1.50|0,-2|0.0,0.0
    // prints: 0 odd 0xff  1.50|1,-2|1.0,1.0
}
