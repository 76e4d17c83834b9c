// Private arrays that one copy can serve, and some that look like them.
int look(int at) {
    const short table[6] = {3, -1, 4, 1, -5, 9};
    return table[at];
}

kernel void tables(global int *failed) {
    int l = get_local_id(0), at = l % 4;
    CHECK(look(at) + look(at + 2) == (at % 2 ? (at == 1 ? 0 : 10) : (at ? -1 : 7)));
    int changed[4] = {1, 2, 3, 4}, own[4] = {1, 2, l, 4};
    CHECK(changed[at] == at + 1);
    changed[2] = 0;
    CHECK(changed[at] == (at == 2 ? 0 : at + 1) && own[at] == (at == 2 ? l : at + 1));
}

/* launch
kernel = "overrun"
global = 5
args.out = { count = 5 }
*/
kernel void overrun(global int *out) {
    const int table[4] = {1, 2, 3, 4};
    out[get_local_id(0)] = table[get_local_id(0)]; // error: out-of-bounds: table[4]
}
