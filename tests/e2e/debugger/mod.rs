//! The debugger: its model through `--batch`, its screens as snapshots, and the binary in a terminal.

pub mod batch;
mod matrices;
mod screens;
mod searches;
mod sources;
mod terminal;
mod timeline;
mod unknowns;
mod why;

use crate::support::{Sandbox, repository};

const TRACE: &str = "run.trace";

/// A sandbox with the trace of the kernel that most tests step through.
fn sums(device: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["sums.cl", "sums.toml"] {
        sandbox.write(name, std::fs::read(repository("tests/fixtures/debugger").join(name)).unwrap());
    }
    sandbox.wavegrind(&["launch", "--device", device, "--trace", TRACE, "sums.toml"]).exits(0);
    sandbox
}

/// A sandbox with the trace of one launch, whose file has these keys.
fn launched(source: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source).write("k.toml", format!("version = 1\nsource = \"k.cl\"\n{keys}"));
    let outcome = sandbox.wavegrind(&["launch", "--trace", TRACE, "k.toml"]);
    assert!(outcome.status <= 1, "{}", outcome.stderr);
    sandbox
}

/// A sandbox with the trace of `host.py`, which has these lines from its sixth on.
fn from_python(lines: &str, options: &[&str]) -> Sandbox {
    let prelude = "import numpy as np, pyopencl as cl
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
buffer = lambda count: cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.arange(count, dtype='f4'))
build = lambda source: cl.Program(context, source).build(cache_dir=False)";
    let sandbox = Sandbox::new();
    sandbox.write("host.py", format!("{prelude}\n{lines}\nqueue.finish()\n"));
    let outcome = sandbox.run(&[options, &["--trace", TRACE]].concat(), &["/usr/bin/python3", "host.py"]);
    assert!(outcome.status <= 1 && !outcome.stderr.contains("Traceback"), "{}", outcome.stderr);
    sandbox
}

/// A sandbox with the trace of one of the scenarios.
fn scenario(name: &str, options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let program = sandbox.compile(&format!("scenarios/{name}.c"), &[]);
    sandbox.run(&[options, &["--trace", TRACE]].concat(), &[&program]);
    sandbox
}
