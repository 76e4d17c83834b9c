//! Two runs whose kernels differ.

use super::{assert_incomplete, assert_verdicts};
use crate::support::Sandbox;

/// Records the kernels of a source, in which `x` is a work-item's float and `t` its word of scratch.
fn record(sandbox: &Sandbox, program: &str, trace: &str, kernels: &[(&str, &str)]) {
    let definition = |(name, body): &(&str, &str)| {
        format!("kernel void {name}(global float *values, global float *scratch) {{ {body}; }}\n")
    };
    let macros = "#define x values[get_global_id(0)]\n#define t scratch[get_global_id(0)]\n".to_owned();
    let source = macros + &String::from_iter(kernels.iter().map(definition));
    let names = kernels.iter().map(|&(name, _)| name);
    sandbox.run(&["--trace", trace], &Vec::from_iter([program, &source].into_iter().chain(names)));
}

#[test]
fn an_edit_is_judged_by_what_the_host_reads_back() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/pipeline.c", &[]);
    record(&sandbox, &program, "old", &[("third", "t = x / 3"), ("twice", "x = 2 * t")]);
    record(&sandbox, &program, "fused", &[("both", "x = 2 * (x / 3)")]);
    record(&sandbox, &program, "rounded", &[("both", "x *= 2 / 3.0f")]);
    record(&sandbox, &program, "wrong", &[("both", "x = get_global_id(0) == 200 ? 0 : 2 * (x / 3)")]);
    record(&sandbox, &program, "unset", &[("both", "x = 2 * (x / 3) + t")]);
    record(&sandbox, &program, "talks", &[("both", "x = 2 * (x / 3); if (x == 0) printf(\"zero\\n\")")]);
    let diff = |new, tolerance| sandbox.reported("diff", &["--tolerance", tolerance, "old", new]);
    let changed = [["clEnqueueReadBuffer", "changed"]];

    assert_eq!(assert_verdicts(diff("fused", "0"), &[]).report["kernels_differ"], true);
    assert_verdicts(diff("rounded", "0"), &changed).says("--tolerance");
    assert_verdicts(diff("rounded", "1e-6"), &[["clEnqueueReadBuffer", "rounding"]]);
    assert_verdicts(diff("wrong", "1e-6"), &changed)
        .says("values[200]  expected 13.333333, got 0")
        .says("the second run's last kernel to write there is `both`");
    assert_verdicts(diff("unset", "1e-6"), &changed).says("undefined");
    assert_verdicts(diff("talks", "0"), &[["clEnqueueNDRangeKernel", "changed"]]).says("only it prints `zero`");

    sandbox.write("k.cl", "kernel void k(global int *a) { *a = 1; }");
    sandbox.write(
        "k.toml",
        "version = 1\nsource = 'k.cl'\nglobal = 1\n[args]\na = { values = [1], expect = { values = [1] } }",
    );
    sandbox.wavegrind(&["launch", "--trace", "other", "k.toml"]).exits(0);
    let outcome = diff("other", "0").says("the second run reads nothing back in its place").exits(125);
    assert_eq!(outcome.report["passed"], false);
    assert_incomplete(sandbox.reported("diff", &["--kernel", "none", "old", "old"]), "leaves out every kernel");
}
