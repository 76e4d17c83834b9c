//! Kernels that clang has compiled to SPIR-V, and modules that are written by hand.

use crate::debugger::batch::script;
use crate::kernels::KernelTest;
use crate::support::{Outcome, Sandbox, WAVEGRIND, check_all, files, repository};
use std::path::Path;

const AS_WRITTEN: &str = "-g -O0";

/// Compiles a source to `k.spv`.
pub fn compile(sandbox: &Sandbox, source: &Path, options: &str) {
    let mut clang = sandbox.command("clang-15");
    clang.args(["-c", "-w", "-target", "spir64", "-emit-llvm", "-Xclang", "-no-opaque-pointers", "-o", "k.bc"]);
    Outcome::of(clang.args(options.split_whitespace()).arg(source)).exits(0);
    Outcome::of(sandbox.command("llvm-spirv-15").args(["k.bc", "-o", "k.spv"])).exits(0);
}

fn run_kernel_file(path: &Path, options: &str) -> Result<(), String> {
    let text = std::fs::read_to_string(path).unwrap();
    let test = KernelTest { path, text: &text };
    let sandbox = Sandbox::new();
    compile(&sandbox, path, &format!("{options} {}", test.options()));
    test.run_module(&sandbox, "k.spv", options == AS_WRITTEN)
}

fn kernel_files(names: &str) -> Vec<std::path::PathBuf> {
    let shared = names.split_whitespace().map(|name| repository(&format!("tests/kernels/{name}.cl")));
    shared.chain(files("tests/spirv", "clcpp")).collect()
}

#[test]
fn unoptimised_kernels_give_the_findings_of_their_sources() {
    let names = "misaligned-component image-arguments work-items checks/inner-arrays checks/samplers checks/sub-group
        engine/undefined races/model races/hand-over builtins/async-copy builtins/atomics builtins/conversions builtins/half
        builtins/integer builtins/maths builtins/printf builtins/sub-groups";
    check_all(&kernel_files(names), |path| run_kernel_file(path, AS_WRITTEN));
}

#[test]
fn optimised_kernels_give_the_results_of_their_sources() {
    let names = "bursts work-items engine/pointers builtins/atomics builtins/printf";
    check_all(&kernel_files(names), |path| run_kernel_file(path, "-O2 -fno-slp-vectorize -fno-discard-value-names"));
}

#[test]
fn cases_are_caught_on_their_lines_and_their_twins_are_silent() {
    let tools = Sandbox::new();
    tools.compile("tests/hosts/as_spirv.c", &["-shared", "-fPIC"]);
    let cases =
        ["arg-struct-float3", "barrier-early-return", "oob-private-array", "ok-padded-struct", "race-local-fence"];
    check_all(&cases, |case| {
        let sandbox = Sandbox::new();
        let mut score = sandbox.command(repository("tests/cases/run"));
        score.env("WAVEGRIND", WAVEGRIND).env("AS_SPIRV", AS_WRITTEN);
        // `LD_PRELOAD` cannot hold a path with a space.
        score.env("LD_LIBRARY_PATH", tools.path("")).env("LD_PRELOAD", "as_spirv");
        let outcome = Outcome::of(score.arg(case));
        let is_loaded = !outcome.stderr.contains("cannot be preloaded");
        if outcome.status == 0 && is_loaded { Ok(()) } else { Err(outcome.stdout + &outcome.stderr) }
    });
}

const OVERRUN: &str = "namespace grid {
template <class T> __attribute__((noinline)) void put(global T *to, int at) {
    to[at + 1] = T(at);
}
}
kernel void k(global float *out) { grid::put(out, get_global_id(0)); }
";

fn overrun(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("k.clcpp", OVERRUN)
        .write("k.toml", "version = 1\nsource = 'k.spv'\nglobal = 8\nargs.NAME = { count = 8 }");
    let name = if options.contains("-g") { "out" } else { "arg0" };
    sandbox.write("k.toml", sandbox.read("k.toml").replace("NAME", name));
    compile(&sandbox, "k.clcpp".as_ref(), options);
    sandbox
}

#[test]
fn without_lines_a_finding_names_its_function_and_says_how_to_get_them() {
    let outcome = overrun("-O2").reported("launch", &["k.toml"]).exits(1);
    outcome.says("this is in `grid::put<float>`, which has no lines; to get them, compile it with -g -O0");
}

#[test]
fn a_source_that_is_edited_or_gone_gives_lines_and_no_text() {
    let sandbox = overrun(AS_WRITTEN);
    let place = |outcome: Outcome| {
        let at = &outcome.findings()[0]["locations"][0];
        (at["line"].as_u64(), at["column"].as_u64(), outcome.stderr.contains("T(at)"))
    };
    assert_eq!(place(sandbox.reported("launch", &["--trace", "t", "k.toml"])), (Some(3), Some(5), true));
    sandbox.write("k.clcpp", OVERRUN.replace("+ 1", "+ 2"));
    assert_eq!(place(sandbox.reported("launch", &["k.toml"])), (Some(3), Some(16), false));
    std::fs::remove_file(sandbox.path("k.clcpp")).unwrap();
    assert_eq!(place(sandbox.reported("launch", &["k.toml"])), (Some(3), Some(16), false));
    std::fs::remove_file(sandbox.path("k.spv")).unwrap();
    assert_eq!(place(sandbox.reported("replay", &["t"])), (Some(3), Some(5), true));
}

#[test]
fn the_debugger_shows_the_variables_of_cpp_across_lanes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.clcpp",
        "struct Range { int first, count; };
template <class T> struct Sum : Range {
    T total = 0; int first = 7;
    void add(T value) {
        total += value;
        count++;
    }
};
kernel void k(global float *out, int turns) {
    local int tile[4];
    int l = get_local_id(0);
    Sum<float> sum{{l, 0}};
    for (int i = 0; i < turns; i++) {
        float next = l + 0.5f * i;
        sum.add(next);
    }
    tile[l] = sum.count;
    out[l] = sum.total;
}",
    );
    sandbox.write("k.toml", "version = 1\nsource = 'k.spv'\nglobal = 4\nargs.out = { count = 4 }\nargs.turns = 3");
    compile(&sandbox, "k.clcpp".as_ref(), AS_WRITTEN);
    sandbox.reported("launch", &["--trace", "run.trace", "k.toml"]).passes();
    ["k.clcpp", "k.spv", "k.bc"].into_iter().for_each(|name| std::fs::remove_file(sandbox.path(name)).unwrap());
    script(
        &sandbox,
        "break k.clcpp:15 if l == 2 && i == 1
        continue => sum.add(next);
        info lanes next => 0.5 & 3.5
        print sum.first + sum.count => 8
        step => total += value;
        backtrace => add () & k.clcpp:15
        print total + value => 4.5
        reverse-step => sum.add(next);
        delete
        break 18
        continue => out[l] = sum.total;
        print tile[3] => 3
        why sum.total => total += value & i < turns is true",
    );
}

const HEAD: &str = "OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    OpCapability Linkage";
const TYPES: &str = "%void = OpTypeVoid
    %uint = OpTypeInt 32 0
    %pointer = OpTypePointer CrossWorkgroup %uint
    %signature = OpTypeFunction %void %pointer
    %plain = OpTypeFunction %void
    %n0 = OpConstant %uint 0
    %n1 = OpConstant %uint 1
    %n2 = OpConstant %uint 2
    %n4 = OpConstant %uint 4
    %n32 = OpConstant %uint 32";

/// Launches a module whose kernel has this body. `%out` points at one `uint`.
fn assembled(preamble: &str, globals: &str, body: &str) -> Outcome {
    let sandbox = Sandbox::new();
    let (modes, names) = preamble.split_once('|').unwrap_or((preamble, ""));
    let text = format!(
        "{HEAD}\n{modes}\nOpMemoryModel Physical64 OpenCL\nOpEntryPoint Kernel %k \"k\"\n{names}\n{TYPES}\n{globals}
        %k = OpFunction %void None %signature\n%out = OpFunctionParameter %pointer\n%start = OpLabel\n{body}\nOpFunctionEnd"
    );
    sandbox.write("k.spvasm", text).write("k.cpp", "void k(unsigned *cells) {\n    cells[1] = 2;\n}\n");
    Outcome::of(sandbox.command("spirv-as").args(["--target-env", "spv1.4", "k.spvasm", "-o", "k.spv"])).exits(0);
    let name = if globals.contains("%cells") { "cells" } else { "arg0" };
    sandbox.write("k.toml", format!("version = 1\nsource = 'k.spv'\nglobal = 1\nargs.{name} = {{ values = [0] }}"));
    sandbox.reported("launch", &["k.toml"])
}

#[test]
fn what_is_unsupported_or_malformed_is_a_build_error_that_names_it() {
    let refused = |preamble, globals, body, words| assembled(preamble, globals, body).exits(125).says(words);
    refused("OpCapability Pipes", "", "OpReturn", "the capability Pipes is not supported");
    refused("OpCapability Shader", "", "OpReturn", "for Vulkan or OpenGL");
    refused(
        "|OpExecutionMode %k SubgroupSize 16",
        "",
        "OpReturn",
        "requires sub-groups of 16, and this device's have 64",
    );
    refused("", "", "%x = OpQuantizeToF16 %uint %n1\nOpReturn", "OpQuantizeToF16 at byte");
    refused("", "", "OpStore %out %nothing\nOpReturn", "is no value here");
    refused("", "", "%x = OpIAdd %uint %out %n1\nOpReturn", "is no number");
    refused("", "", "OpStore %out %n1", "a block has no end");
    refused("", "", "%x = OpFunctionCall %void %k %out\nOpReturn", "is recursive");
    let declared = "%f = OpFunction %void None %plain\nOpFunctionEnd";
    let import = "|OpDecorate %f LinkageAttributes \"_ZN4grid5clearEv\" Import";
    refused(import, declared, "%x = OpFunctionCall %void %f\nOpReturn", "'grid::clear' is declared but never defined");
}

#[test]
fn a_block_may_come_before_one_that_dominates_it() {
    let body = "OpBranch %later\n%use = OpLabel\nOpStore %out %sum\nOpReturn\n%later = OpLabel\n%sum = OpIAdd %uint %n1 %n2\nOpBranch %use";
    assembled("", "", body).passes();
}

#[test]
fn unreachable_code_that_is_reached_is_a_trap() {
    assembled("", "", "OpUnreachable")
        .exits(1)
        .says("error[trap]: work-item 0 reaches code that the compiler took to be");
}

/// The records are spelt by number, in the set that DPC++ uses. Two of them are malformed.
#[test]
fn non_semantic_records_give_lines_and_names() {
    let preamble =
        "OpExtension \"SPV_KHR_non_semantic_info\"\n%set = OpExtInstImport \"NonSemantic.Shader.DebugInfo.200\"
        |%file = OpString \"k.cpp\"\n%name = OpString \"cells\"\n%word = OpString \"unsigned\"";
    let globals = "%source = OpExtInst %void %set 35 %file
        %basic = OpExtInst %void %set 2 %word %n32 %n4 %n0
        %loop = OpExtInst %void %set 7 %word %loop %source
        %function = OpExtInst %void %set 20 %word %loop %source %n1 %n0 %source %word %n0 %n1
        %cells = OpExtInst %void %set 26 %name %loop %source %n1 %n0 %function %n0 %n1
        %short = OpExtInst %void %set 26 %name
        %empty = OpExtInst %void %set 31";
    let body = "%a = OpExtInst %void %set 101 %function %k
        %b = OpExtInst %void %set 23 %function
        %c = OpExtInst %void %set 29 %cells %out %empty
        %d = OpExtInst %void %set 28 %short %out %empty
        %e = OpExtInst %void %set 103 %source %n2 %n2 %n0 %n0
        %second = OpPtrAccessChain %pointer %out %n1
        OpStore %second %n2
        OpReturn";
    assembled(preamble, globals, body).exits(1).says("writes `cells[1]`").says("2 |     cells[1] = 2;");
}

/// DPC++ is too large for CI. With `icpx` on `PATH` and its libraries on `LD_LIBRARY_PATH`:
/// `cargo test --test e2e -- --ignored sycl`.
#[test]
#[ignore = "needs DPC++"]
fn sycl_programs_are_right_and_their_bugs_are_on_their_lines() {
    let sandbox = Sandbox::new();
    let source = repository("tests/spirv/sycl.cpp");
    let text = std::fs::read_to_string(&source).unwrap();
    for options in ["-O2", AS_WRITTEN] {
        Outcome::of(sandbox.command("icpx").args(["-fsycl", "-o", "sycl"]).args(options.split(' ')).arg(&source))
            .exits(0);
        sandbox.run(&[], &["./sycl"]).passes();
    }
    for (bug, kind) in
        [("overrun", "out-of-bounds"), ("unset", "uninitialized"), ("race", "data-race"), ("assert", "trap")]
    {
        let line = 1 + text.lines().position(|line| line.ends_with(&format!("// {bug}"))).unwrap();
        let outcome = sandbox.run(&[], &["./sycl", bug]);
        let is_it = |finding: &serde_json::Value| finding["kind"] == kind && finding["locations"][0]["line"] == line;
        assert!(outcome.findings().iter().any(is_it), "{}", outcome.stderr);
    }
}
