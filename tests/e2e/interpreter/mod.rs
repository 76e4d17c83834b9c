//! The IR interpreter by itself. `kernels` and `random` hold the compiled code to it.

mod launch;

pub use launch::{Launch, build};
use wavegrind_interpreter::{Error, Unsupported};

/// Runs a kernel's body as a group of four, and gives the four words of `out`.
fn interpret(body: &str) -> Result<Vec<u32>, Error> {
    let functions = "int *dangling(void) { int gone = 1; return &gone; }";
    let source = format!("{functions} kernel void k(global uint *out) {{ uint id = get_local_id(0); {body} }}");
    let module = build("gfx906", &source, "-cl-std=CL2.0");
    let mut launch = Launch::new(&module, &[4], &[4]);
    let out = launch.buffer(&[0; 4]);
    launch.run("k", &[out], 10_000)?;
    Ok(launch.words(out, 4))
}

#[test]
fn work_items_meet_at_a_barrier() {
    let body = "local uint ids[4]; ids[id] = id; barrier(CLK_LOCAL_MEM_FENCE); out[id] = ids[3 - id];";
    assert_eq!(interpret(body), Ok(vec![3, 2, 1, 0]));
}

#[test]
fn atomics_give_the_old_value_and_store_the_new() {
    let body = "atomic_add(out, id); atomic_min((global int *)out + 1, 1 - (int)id); atomic_cmpxchg(out + 2, 0, id);
                out[3] = atomic_xchg(out + 3, 100) + 2;";
    assert_eq!(interpret(body), Ok(vec![6, -2i32 as u32, 1, 8]));
}

#[test]
fn a_copy_keeps_the_defined_bytes_of_a_union() {
    let body = "union { uchar byte; uint word; } a, b; a.byte = id; b = a; out[id] = b.byte;";
    assert_eq!(interpret(body), Ok(vec![0, 1, 2, 3]));
}

#[test]
fn what_has_no_result_is_an_error() {
    let cases = [
        ("while (!out[0]) {}", Error::OutOfFuel),
        ("char huge[9 << 20]; huge[id] = 1;", Error::OutOfMemory),
        ("out[0] = 1 / id;", Error::DivisionByZero),
        ("int unset; if (unset) out[0] = 1;", Error::UndefinedBranch),
        ("for (int i = 0; i < 2; i++) { int x; if (i == 0) x = 1; if (x) out[0] = 1; }", Error::UndefinedBranch),
        ("int unset; out[unset] = 1;", Error::UndefinedAddress),
        ("printf(\"%d\", id);", Unsupported::Printf.into()),
        ("out[id] = work_group_reduce_add(id);", Unsupported::WorkGroupFunctions.into()),
        ("out[id] = sub_group_reduce_add(id);", Unsupported::SubGroupFunctions.into()),
    ];
    for (body, error) in cases {
        assert_eq!(interpret(body), Err(error), "{body}");
    }
    for body in ["out[id + 1] = 1;", "int a[3], b[3]; a[id] = b[0] = 1;", "out[0] = *dangling();"] {
        assert!(matches!(interpret(body), Err(Error::OutOfBounds { size: 4, .. })), "{body}");
    }
}
