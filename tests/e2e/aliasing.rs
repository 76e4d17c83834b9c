//! One memory object as two arguments of a kernel.

use crate::support::Sandbox;

#[test]
fn it_is_the_written_bytes_that_count() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/overlapping.c", &[]);
    let run = |words: &[&str]| sandbox.run(&[], &[&[&*program], words].concat());
    run(&["shift", "64"]).passes();
    run(&["add"]).passes();
    run(&["shift", "0"]).exits(1).says("error[aliasing]: work-item 0 writes `out[0]`, which is also `in[0]`");
    run(&["shift", "63"]).exits(1).says("error[aliasing]: work-item 63 writes `out[63]`, which is also `in[63]`");
    run(&["brighten"]).says("warning[aliasing]").says("may not write an image that it reads");
    run(&["fetch"]).exits(1).says("error[async-copy]: work-item 0 writes `alias[0]`");
}
