//! How wide a buffer is shown, and how its elements are named.

use super::batch::script;
use super::screens::Screen;
use super::{TRACE, launched};
use wavegrind_view::Colours;

#[test]
fn a_matrix_is_as_wide_as_the_kernel_takes_it_to_be() {
    let source =
        "kernel void product(global const float *A, global const float *B, global float *C, int M, int N, int K) {
        int column = get_global_id(0), row = get_global_id(1);
        float sum = 0;
        for (int tile = 0; tile * 16 < K; tile++)
            for (int k = tile * 16; k < min(K, tile * 16 + 16) && row < M && column < N; k++)
                sum += A[row * K + k] * B[k * N + column];
        if (row < M && column < N)
            C[row * N + column] = sum + 100 * row + column;
    }";
    let keys = "global = [64, 80]\nlocal = [16, 16]\n[args]\nM = 70\nN = 50\nK = 45
        A = { count = 3150, fill = 0 }\nB = { count = 2250, fill = 0 }\nC = { count = 3500 }";
    let sandbox = launched(source, keys);
    script(
        &sandbox,
        "step
         memory => 3150 × float, 45 in a row & 2250 × float, 50 in a row & 3500 × float, 50 in a row
         next
         item 19 37
         memory C[row, column + 1] => C[1870] (row 37, column 20)
         history C[37, 19] => work-item (19, 37) writes 3719
         writer C[36][18] => work-item (18, 36) (",
    );
    let mut screen = Screen::new(&sandbox, Colours::Indexed);
    screen.press("m]]");
    for name in ["37,19", "37*50+19", "37 * N + 19", "C[37][19]", "[(M + 4) / 2, 0x13]", "1869"] {
        screen.press(&format!("g0\ng{name}\n")).shows("C[1869] (row 37, column 19) = 3719");
    }
    screen.press("g37,50\n").shows("`C` has 70 rows of 50").press("g1/0\n").shows("divides by zero");
    screen.press("g2*n\n").shows("unknown argument `n`");
}

#[test]
fn an_array_of_structs_has_a_row_for_each() {
    let source = "typedef struct { float2 at; float mass, charge; } Body;
    kernel void k() {
        local Body bodies[16];
        bodies[get_local_id(0)].at.y = get_local_id(0);
    }";
    let mut screen = Screen::new(&launched(source, "global = 16"), Colours::Indexed);
    screen.press("\nnmg3, 1\n").shows("at.s0   at.s1    mass  charge").shows("bodies[3].at.s1 (row 3, column 1) = 3");
}

#[test]
fn widths_are_found_in_helpers_structs_loops_and_local_memory() {
    let source = "#define PITCH 24
    int at(int x, int y, int width) { return mad24(y, width, x); }
    kernel void k(global int *helped, global int *walked, global int *fixed, global int *volume, global int *flat, int2 size) {
        local int tile[8 * 9];
        int i = get_global_id(0), l = get_local_id(0);
        tile[l % 8 * 9 + l / 8] = helped[at(i % 4, i / 4, size.x)];
        global int *p = walked + i % 10;
        for (int row = 0; row < 3; row++, p += size.y)
            *p = 0;
        fixed[i / 8 * PITCH + i % 8] = volume[(i / 8 * size.y + i % 2) * size.x + l % 2];
        flat[2 * (get_group_id(0) * 16 + l)] = 0;
    }";
    let buffers =
        ["helped", "walked", "fixed", "volume", "flat"].map(|name| format!("{name} = {{ count = 1200, fill = 0 }}\n"));
    let sandbox = launched(source, &format!("global = 32\nlocal = 16\n[args]\nsize = [12, 10]\n{}", buffers.concat()));
    let shown = sandbox.wavegrind(&["debug", "--batch", "--ex", "step", "--ex", "memory", TRACE]).exits(0).stdout;
    let widths = shown.lines().filter_map(|line| line.strip_suffix(" in a row")?.rsplit(' ').next());
    assert_eq!(Vec::from_iter(widths), ["12", "10", "24", "12", "8", "9"], "{shown}");
}
