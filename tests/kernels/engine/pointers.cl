// options: -cl-std=CL2.0
typedef struct node { int value; struct node *next; } node;
constant int table[4] = {10, 20, 30, 40};
constant int *constant third = &table[2];
global int counter = 7;

kernel void through_memory_and_integers(global int *failed) {
    local node shared[100];
    int l = get_local_id(0);
    node own[2] = {{l, &own[1]}, {2 * l, &shared[99 - l]}};
    shared[l] = (node){1000 + l, 0};
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (node *at = &own[l & 1]; at; at = at->next) sum += at->value;
    CHECK(sum == (l & 1 ? 0 : l) + 2 * l + 1099 - l);
    CHECK(*third == 30 && third - table == 2 && counter == 7);
    CHECK(*(int *)((size_t)(int *)&own[1]) == 2 * l);
    CHECK((size_t)(global char *)(size_t)0x123456789abcul == 0x123456789abcul);
    int *either = l % 3 ? (int *)&shared[l].value : &own[0].value;
    CHECK((to_local(either) != 0) == (l % 3 != 0) && *either == (l % 3 ? 1000 + l : l));
}

kernel void narrow_and_wide_private_elements(global int *failed) {
    int l = get_local_id(0), n = get_local_size(0) / 10;
    union { uchar bytes[40]; ushort halves[20]; ulong words[5]; } u;
    for (int k = 0; k < 4 * n; k++) u.bytes[k] = l + k;
    CHECK(u.halves[l % 20] == ((l + l % 20 * 2) | (l + l % 20 * 2 + 1) << 8));
    if (l & 1) u.words[n / 5] = 0x1122334455667788ul;
    CHECK(u.bytes[n + 13] == (l & 1 ? 0x11 : l + 23) && (uchar)(u.words[l % 2 * 3] >> 8) == l + 1 + l % 2 * 24);
}
