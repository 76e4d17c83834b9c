//! HIP programs, built by `wavegrind hipcc`. Each source takes seconds to compile, so there are few.

use crate::support::{DEVICES, Outcome, Sandbox, WAVEGRIND, check_all, repository};
use serde_json::Value;

fn hipcc(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    let mut command = sandbox.command(WAVEGRIND);
    Outcome::of(command.env("XDG_CACHE_HOME", sandbox.path("cache")).arg("hipcc").args(arguments))
}

fn source(name: &str) -> String {
    repository("tests/hosts/hip").join(name).to_str().unwrap().into()
}

/// A mistake that `bugs.hip` can make.
struct Bug {
    name: String,
    kind: String,
    line: usize,
}

fn bugs() -> Vec<Bug> {
    let text = std::fs::read_to_string(source("bugs.hip")).unwrap();
    let comments = text.lines().zip(1..).filter_map(|(text, line)| Some((text.split_once(";  // ")?.1, line)));
    let marks = comments.flat_map(|(comment, line)| comment.split(", ").map(move |mark| (mark, line)));
    let bug = |(mark, line): (&str, usize)| {
        let (name, kind) = mark.split_once(": ").unwrap();
        Bug { name: name.into(), kind: kind.into(), line }
    };
    marks.map(bug).collect()
}

fn check_bug(program: &str, Bug { name, kind, line }: &Bug) -> Result<(), String> {
    let outcome = Sandbox::new().run(&[], &[program, name]);
    let is_on_line = |finding: &Value| {
        let frames = finding["host_stack"].as_array().into_iter().flatten().map(|frame| &frame["location"]);
        finding["locations"].as_array().into_iter().flatten().chain(frames).any(|location| location["line"] == *line)
    };
    let is_found = outcome.findings().iter().any(|finding| finding["kind"] == **kind && is_on_line(finding));
    let foreign = ["work-item", "work-group", "sub-group's", " cl", "CL_", "CLK_", "USM", "SVM", "OpenCL"];
    let speaks_hip = |text: &str| !foreign.iter().any(|word| text.replace(" clamp", "").contains(word));
    match is_found && speaks_hip(&outcome.stderr) {
        true => Ok(()),
        false => Err(format!("{name}: expected {kind} on line {line}, in HIP's words\n{}", outcome.stderr)),
    }
}

#[test]
fn bugs_are_reported_on_their_lines_and_their_twins_are_silent() {
    let sandbox = Sandbox::new();
    hipcc(&sandbox, &["-O1", &source("bugs.hip"), "-o", "bugs"]).exits(0);
    let program = sandbox.path("bugs").to_str().unwrap().to_owned();
    for device in DEVICES {
        sandbox.run(&["--device", device], &[&program]).passes();
    }
    sandbox.run(&["--strict", "--schedule", "reverse", "--coverage", "lines.info"], &[&program]).passes();
    assert_eq!(sandbox.read("lines.info").matches("SF:").count(), 1, "the functions of HIP's headers do not count");
    sandbox.run(&["--device", "gfx1100"], &[&program, "ballot"]).passes();
    sandbox.run(&["--device", "tahiti"], &[&program]).says("none of the emulated devices runs HIP");
    check_all(&bugs(), |bug| check_bug(&program, bug));

    let race = sandbox.run(&["--trace", "race.trace"], &[&program, "race"]).exits(1);
    race.says("put __syncthreads() between").says("threadIdx (").says("of block 0 writes `tile[");
    sandbox.wavegrind(&["replay", "race.trace"]).exits(1).says("put __syncthreads() between");
    let script =
        ["break bugs.hip:16", "continue", "print blockDim.x - threadIdx.x + warpSize"].map(|line| ["--ex", line]);
    let debugged = sandbox.wavegrind(&[&["debug", "--batch", "race.trace"], script.as_flattened()].concat());
    assert!(debugged.stdout.ends_with("$1 = 320\n"), "{}{}", debugged.stdout, debugged.stderr);
    // With no run around it, it prints its own findings.
    Outcome::of(sandbox.command(&program).arg("overrun")).exits(0).says("past the end of `data`");
}

#[test]
fn the_runtime_and_the_devices_functions_give_the_right_results() {
    let sandbox = Sandbox::new();
    hipcc(&sandbox, &["-c", "-fPIC", "-MD", "--offload-arch=gfx90a:xnack-", &source("library.hip")]).exits(0);
    assert!(sandbox.read("library.d").contains("check.h"));
    hipcc(&sandbox, &["-shared", "library.o", "-o", "libsquare.so"]).exits(0);
    hipcc(&sandbox, &[&source("api.hip"), "-L.", "-lsquare", "-Wl,-rpath,$ORIGIN", "-lamdhip64"]).exits(0);
    let outcome = sandbox.run(&["--device", "gfx942,gfx1201", "--trace", "api.trace"], &["./a.out"]).passes();
    assert_eq!(outcome.stdout, "gfx942: has 64 lanes\ngfx1201 has 32 lanes\nprinted -5 3 10000000000 0.5\n");
    sandbox.wavegrind(&["replay", "api.trace"]).exits(0);
}

#[test]
fn what_is_missing_is_named_at_compile_time() {
    let sandbox = Sandbox::new();
    sandbox.write("nop.cu", "__global__ void nop() {\n    asm volatile(\"s_nop 0\");\n}\n");
    hipcc(&sandbox, &["-c", "nop.cu"]).exits(1).says("nop.cu:2:").says("assembly is not supported: `s_nop 0`");
    assert!(!sandbox.path("nop.o").exists());
    assert!(hipcc(&sandbox, &["--version"]).exits(0).stdout.starts_with("HIP version: 5."));
    hipcc(&sandbox, &["--genco", "nop.cu"]).exits(125).says("--genco is not supported");
    let mut without_clang = sandbox.command("env");
    without_clang.args(["PATH=/nowhere", "WAVEGRIND_CLANG=", WAVEGRIND, "hipcc", "nop.cu"]);
    Outcome::of(&mut without_clang).exits(125).says("apt install clang-15");
}
