//! Launch files.

use crate::support::{Outcome, Sandbox, repository};

const KERNEL: &str = "kernel void twice(global float *x, int n) { x[get_global_id(0)] *= n; }\n";
const LAUNCH: &str =
    "version = 1\nsource = 'k.cl'\nglobal = 4\n[args]\nn = 2\n[args.x]\nvalues = [1, 2, 3, 4]\nprint = true\n";

fn launch(sandbox: &Sandbox, text: &str) -> Outcome {
    sandbox.write("k.cl", KERNEL).write("k.toml", text).reported("launch", &["k.toml"])
}

#[test]
fn version_1_has_every_kind_of_argument() {
    let path = repository("tests/fixtures/launch-v1.toml");
    let outcome = Sandbox::new().reported("launch", &[path.to_str().unwrap()]).passes();
    assert_eq!(outcome.stdout, "dice = [2, 1, 2, 5, 2, 1]\npoints = [[1.0, 2.0, 3.0], [1.1, 2.0, 3.0]]\n");
}

#[test]
fn a_wrong_result_fails_and_is_shown() {
    let outcome = launch(&Sandbox::new(), &format!("{LAUNCH}expect = [2, 4.5, 6, nan]\ntolerance = 0.1"));
    outcome.exits(1).says("`x` is wrong in 2 of 4 elements: x[1] is 4.0, not 4.5; x[3] is 8.0, not NaN");
}

#[test]
fn a_source_in_place_of_a_launch_file_is_named_as_such() {
    Sandbox::new().write("k.cl", KERNEL).wavegrind(&["launch", "k.cl"]).exits(125).says("k.cl is a kernel's source");
}

#[test]
fn untidy_files_mean_the_same() {
    let sandbox = Sandbox::new();
    let untidy = [b"\xef\xbb\xbf# caf\xe9\r\n", LAUNCH.replace('\n', "\r\n").trim_end().as_bytes(), b"\0"].concat();
    let outcome = sandbox.write("a b/k.cl", KERNEL).write("a b/k.toml", untidy).reported("launch", &["a b/k.toml"]);
    assert_eq!(outcome.passes().stdout, "x = [2.0, 4.0, 6.0, 8.0]\n");
}

#[test]
fn include_folders_start_from_the_launch_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a b/k.cl", "#include <body.h>").write("a b/headers/body.h", KERNEL);
    sandbox
        .write("a b/k.toml", format!("options = '-I headers'\n{LAUNCH}"))
        .reported("launch", &["a b/k.toml"])
        .passes();
}

#[test]
fn mistakes_name_their_line_and_cause() {
    let sandbox = Sandbox::new();
    for (from, to, message) in [
        ("version = 1", "version = 2\nnew = 1", "k.toml:1: this wavegrind reads only version 1"),
        ("version = 1", "", "k.toml:1: the file must start with `version = 1`"),
        ("k.cl", "absent.cl", "k.toml:2: cannot read absent.cl"),
        ("global", "globl", "k.toml:3: unknown key `globl`; did you mean `global`?"),
        ("global = 4", "global = 0", "k.toml:3: `global` cannot hold a 0"),
        ("global = 4", "global = 4\nlocal = [2, 2]", "k.toml:4: `local` needs as many numbers as `global`"),
        ("global = 4", "global = 4\nlocal = 3", "k.toml:4: on axis 0, the global size 4 is not a multiple"),
        ("global = 4", "global = 4\nkernel = 'twise'", "k.toml:4: unknown kernel `twise`; did you mean `twice`?"),
        ("n = 2", "", "k.toml:4: [args] has no value for `n`, of type `int`"),
        ("n = 2", "m = 2", "k.toml:5: unknown parameter `m`"),
        ("n = 2", "n = 2.5", "k.toml:5: argument `n`: 2.5 is not an integer"),
        ("n = 2", "n = 3000000000", "k.toml:5: argument `n`: 3000000000 does not fit in `int`"),
        ("[1, 2, 3, 4]", "[1, 2, 3, 1e40]", "k.toml:7: argument `x`: 1e40 does not fit in `float`"),
        ("values = [1, 2, 3, 4]", "count = 4\nfill = -1e40", "k.toml:8: argument `x`: -1e40 does not fit in `float`"),
        ("values = [1, 2, 3, 4]", "count = 4\nfill = 1e-50", "1e-50 does not fit in `float`: it would become 0"),
        ("values = [1, 2, 3, 4]", "count = 4\ntype = 'half'\nfill = 70000", "70000.0 does not fit in `half`"),
        ("values = [1, 2, 3, 4]", "count = 4\nrange.step = 2e38", "4e38 does not fit in `float`"),
        ("values = [1, 2, 3, 4]", "count = 4\ntype = 'double'\nrange.step = 1e308", "not all finite"),
        ("values = [1, 2, 3, 4]", "count = 1\ntype = 'uchar'\nrandom = { seed = 1, max = 256 }", "256 does not fit"),
        ("print = true", "expect = 1e40", "k.toml:8: argument `x`: 1e40 does not fit in `float`"),
        ("n = 2", "n = [1, 2]", "k.toml:5: argument `n`: 2 numbers are given, but `int` takes 1"),
        ("4]", "4", "k.toml:8:"),
        ("values", "valeus", "k.toml:7: argument `x`: unknown key `valeus`; did you mean `values`?"),
        ("values", "fill", "k.toml:7: argument `x`: the key `count` is missing"),
        ("values = [1, 2, 3, 4]", "count = 1000000000000", "k.toml:7: argument `x`: 1000000000000 elements"),
        ("print = true", "fill = 1", "argument `x`: give one of `values`, `fill`"),
        ("print = true", "expect = [1]", "k.toml:8: argument `x`: 1 elements are given, but the buffer has 4"),
    ] {
        launch(&sandbox, &LAUNCH.replace(from, to)).exits(125).says(message);
    }
}

#[test]
fn an_expectation_fails_on_bytes_that_nothing_wrote() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global float3 *x) { x[0] = 0; x[1].xy = 0; }");
    for flags in [["--checks", "all"], ["--checks", "none"]] {
        let launch = |count: u32| {
            let text = format!("version = 1\nsource = 'k.cl'\nglobal = 1\nargs.x = {{ count = {count}, expect = 0 }}");
            sandbox.write("k.toml", text).reported("launch", &[&["k.toml"], &flags[..]].concat())
        };
        launch(3).exits(1).says("`x` is wrong in 2 of 3 elements: x[1] has bytes that nothing wrote");
    }
    let in_part = "args.x = { count = 2, fill = 0, unwritten = [[16, 32]], expect = 0 }";
    sandbox.write("k.toml", format!("version = 1\nsource = 'k.cl'\nglobal = 1\n{in_part}"));
    sandbox.reported("launch", &["k.toml", "--checks", "none"]).exits(1).says("x[1] has bytes that nothing wrote");
    sandbox.write("k.cl", "kernel void k(global float3 *x) { x[0].xy = 0; x[0].z = 0; }");
    sandbox.write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 1\nargs.x = { count = 1, expect = 0 }");
    sandbox.reported("launch", &["k.toml"]).passes();
}

#[test]
fn an_exported_launch_that_writes_part_of_a_buffer_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global int *x) { x[0] = 7; }");
    sandbox.write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 1\nargs.x.count = 2");
    sandbox.reported("launch", &["k.toml", "--trace", "t"]).passes();
    sandbox.wavegrind(&["trace", "export", "t", "--command", "2", "--output", "again.toml"]).exits(0);
    assert!(sandbox.read("again.toml").contains("expect"));
    sandbox.reported("launch", &["again.toml"]).passes();
}

#[test]
fn after_a_hang_nothing_is_saved_or_passed() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(volatile global int *x) { while (x[0] == 0); }").write("old.bin", "old");
    let text = "version = 1\nsource = 'k.cl'\nglobal = 1\nargs.x = { values = [0], expect = 0, save = 'old.bin' }";
    sandbox.write("k.toml", text).write("known.toml", "version = 1\n[[suppress]]\nkind = 'hang'\nreason = 'known'");
    let outcome = sandbox.reported("launch", &["k.toml", "--suppressions", "known.toml"]);
    outcome.exits(1).says("`x` was not saved or compared, as the launch did not finish");
    assert_eq!(sandbox.read("old.bin"), "old");
}

#[test]
fn a_save_replaces_no_other_file_of_the_launch() {
    let sandbox = Sandbox::new();
    let source = "#include \"k.h\"\nkernel void k(global int *x, global int *y) { printf(\"ran\"); }";
    sandbox.write("k.cl", source).write("k.h", "// a header\n").write("gold.txt", "1\n");
    std::fs::hard_link(sandbox.path("gold.txt"), sandbox.path("link.txt")).unwrap();
    for (x, y, role) in [
        ("save = 'gold.txt', expect.file = 'gold.txt'", "fill = 0", "the `expect` of `x`"),
        ("save = './link.txt'", "file.path = 'gold.txt'", "the `file` of `y`"),
        ("save = 'k.cl'", "fill = 0", "the launch's source"),
        ("save = 'k.h'", "fill = 0", "a header of the launch's source"),
        ("save = 'k.toml'", "fill = 0", "the launch file"),
        ("save = 'report.json'", "fill = 0", "--report"),
        ("save = 'new.bin'", "save = 'new.bin'", "the `save` of `x`"),
    ] {
        let text = format!(
            "version = 1\nsource = 'k.cl'\nglobal = 1\n[args]\nx = {{ count = 1, {x} }}\ny = {{ count = 1, {y} }}"
        );
        let outcome = sandbox.write("k.toml", &text).reported("launch", &["k.toml"]);
        assert_eq!(outcome.exits(125).says(&format!("is {role}, so it cannot be the `save` of")).stdout, "");
        let files = ["k.toml", "k.cl", "k.h", "gold.txt"].map(|name| sandbox.read(name));
        assert_eq!(files, [&text, source, "// a header\n", "1\n"]);
    }
}

#[test]
fn a_report_does_not_replace_a_data_file() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "does not build").write("x.txt", "1 2 3 4\n");
    sandbox.write("k.toml", LAUNCH.replace("values = [1, 2, 3, 4]", "file = 'x.txt'"));
    sandbox.wavegrind(&["launch", "k.toml", "--report", "x.txt"]).exits(125).says("x.txt is the `file` of `x`");
    assert_eq!(sandbox.read("x.txt"), "1 2 3 4\n");
}

#[test]
fn a_save_stays_under_the_launch_files_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "mine").write("checkout/k.cl", KERNEL);
    std::os::unix::fs::symlink("..", sandbox.path("checkout/up")).unwrap();
    std::os::unix::fs::symlink("../notes.txt", sandbox.path("checkout/link.txt")).unwrap();
    let save = |path: &str| {
        sandbox.write("checkout/k.toml", format!("{LAUNCH}save = '{path}'")).reported("launch", &["checkout/k.toml"])
    };
    for path in ["../notes.txt", "up/notes.txt", "link.txt", sandbox.path("notes.txt").to_str().unwrap()] {
        save(path).exits(125).says("k.toml:9:").says("may write only under its own folder");
    }
    assert_eq!(sandbox.read("notes.txt"), "mine");
    save("results/x.txt").passes();
    assert_eq!(sandbox.read("checkout/results/x.txt"), "2.0\n4.0\n6.0\n8.0\n");
}
