// A subscript must stay in its own row or member, even where the variable goes on.
/* launch
kernel = "halo_without_room"
global = [8, 7]
local = [8, 7]
*/
kernel void halo_without_room() {
    local int tile[8][8];
    tile[get_local_id(1)][get_local_id(0) + 1] = 0; // error: out-of-bounds: (7, 0) uses index 8 in a row of 8 elements
}

/* launch
kernel = "into_the_next_member"
global = 4
args.cells = { count = 4, fill = 0 }
args.last = 3
*/
typedef struct { int ids[3], count; } cell;
kernel void into_the_next_member(global cell *cells, int last) {
    int i = get_global_id(0), sum = 0, matrix[3][3] = {{0}};
    for (int k = 0; k <= last; k++) sum += cells[i].ids[k]; // error: out-of-bounds: index 3 in a member array of 3
    cells[i].count = sum + matrix[1][(char)(i - 1)]; // error: out-of-bounds: index -1 in a row
}

/* launch
kernel = "through_built_ins"
global = 1
args.bins = { count = 2, fill = 0 }
args.past = 4
*/
typedef struct { int counts[4]; float wholes[4]; int total; } bin;
kernel void through_built_ins(global bin *bins, int past) {
    atomic_inc(&bins->counts[past - 1]);
    atomic_inc(&bins->counts[past]); // error: out-of-bounds: index 4 in a member array of 4
    atomic_xchg((global uint *)&bins->wholes[past], 1); // error: out-of-bounds: index 4 in a member array of 4
    fract(1.5f, &bins[1].wholes[past]); // error: out-of-bounds: index 4 in a member array of 4
}

// Addresses, flat pointers, flexible members and idle lanes break no bounds.
typedef struct { int count, items[1]; } list;
kernel void look_alikes(global int *failed) {
    local int rows[10][10];
    int l = get_local_id(0);
    (&rows[0][0])[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    local int *end = &rows[9][10];
    CHECK(end[-1] == 99 && ((local int *)rows)[l] == rows[l / 10][l % 10]);
    CHECK(((local list *)rows)->items[l % 99] == l % 99 + 1);
    CHECK(vload2(-1, &rows[9][10]).y == 99);
    CHECK(l >= 10 || rows[0][l] == l);
}
