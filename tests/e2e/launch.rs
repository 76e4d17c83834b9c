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
fn numpy_reads_our_files_and_we_read_its() {
    let sandbox = Sandbox::new();
    let numpy = |code: &str| {
        Outcome::of(sandbox.command("/usr/bin/python3").args(["-c", &format!("import numpy as np; {code}")])).exits(0)
    };
    let through = |from: &str, to: &str| {
        launch(&sandbox, &LAUNCH.replace("values = [1, 2, 3, 4]", &format!("file = '{from}'\nsave = '{to}'")))
    };
    numpy("a = np.arange(4.0); np.save('in.npy', a.astype('f4').reshape(2, 2)); np.save('wide.npy', a)");
    through("in.npy", "raw.bin").passes();
    through("raw.bin", "out.npy").passes();
    assert_eq!(numpy("print(np.load('out.npy').tolist())").stdout, "[0.0, 4.0, 8.0, 12.0]\n");
    through("wide.npy", "out.npy").exits(125).says("k.toml:7:").says("holds '<f8', but `float` needs '<f4'");

    let whole = std::fs::read(sandbox.path("in.npy")).unwrap();
    sandbox.write("cut.npy", &whole[..whole.len() - 4]);
    through("cut.npy", "out.npy").exits(125).says("it holds 3 of its 4 numbers");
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
