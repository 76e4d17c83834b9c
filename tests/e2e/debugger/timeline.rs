//! The timeline of a long run.

use super::batch::script;
use super::screens::Screen;
use super::{TRACE, from_python, launched};
use wavegrind_view::Colours;

#[test]
fn repeats_fold_and_a_filter_chooses_commands_by_their_typed_arguments() {
    let sandbox = from_python(
        r#"program = build("""
typedef struct { short low, high; } Limits;
kernel void advance(global float *a, float dt, int step) { a[get_global_id(0) + (step == 37)] += dt; }
kernel void damp(global float *a, float2 by, Limits limits) { a[get_global_id(0)] *= by.x; }""")
a, advance, damp = buffer(4), program.advance, program.damp
for step in range(100):
    advance(queue, (4,), None, a, np.float32(0.01), np.int32(step))
    damp(queue, (4,), None, a, np.array([0.5, -1], "f4"), np.array([-3, 9], "i2"))"#,
        &[],
    );
    script(
        &sandbox,
        "info timeline => dt=0.01, step=0) over 4 & by={0.5, -1}, limits={low = -3, high = 9}) & ... the 2 commands above, 36 more times
         info timeline damp => ... the command above, 99 more times
         info commands step=3, step=37 => step=3) & step=37) & finding 1, error",
    );
    let mut screen = Screen::new(&sandbox, Colours::Indexed);
    screen
        .is("folded")
        .press("ll")
        .shows("a[get_global_id(0) + (step == 37)] +=")
        .press("/step=80\n")
        .shows("int step = 80")
        .press("&advance, !step=0\n")
        .is("filtered");
    screen.press("k\n").shows("int step = 39").press("&nothing\n").shows("no command matches `nothing`");
    screen.press("&damp\nf").shows("error[out-of-bounds]").press("z").shows("step=38");
}

/// SYCL names a kernel by the symbol of a type.
#[test]
fn a_kernel_goes_by_its_demangled_name() {
    let source = "kernel void _ZTSN6Images4BlurE(global int *a) { a[0] = 1; }";
    let sandbox = launched(source, "global = 1\nargs.a.count = 1");
    Screen::new(&sandbox, Colours::Indexed).shows("Images::Blur(a=buffer 0) over 1");
    script(&sandbox, "break Images::Blur => Breakpoint 1 at\ncontinue => Images::Blur ()");
    let profile = sandbox.wavegrind(&["profile", TRACE]).exits(0).stdout;
    assert!(profile.contains("Images::Blur") && !profile.replace(source, "").contains("_ZTS"), "{profile}");
}
