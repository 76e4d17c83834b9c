//! The verdicts on launches.

use super::{Kernels, assert_incomplete, assert_launch, assert_launch_with_finding, assert_verdicts, verdicts};
use crate::support::{Outcome, Sandbox, files, repository};
use serde_json::Value;
use std::collections::BTreeMap;

/// The names of the kernels in a file of tests/hosts/diff.
fn kernel_names(file: &str) -> Vec<String> {
    let source = std::fs::read_to_string(repository(&format!("tests/hosts/diff/{file}"))).unwrap();
    let starts = source.lines().filter_map(|line| line.strip_prefix("KERNEL(").or(line.strip_prefix("IMAGES(")));
    starts.map(|rest| rest.split([',', ')']).next().unwrap().into()).collect()
}

fn verdicts_by_kernel(outcome: &Outcome) -> BTreeMap<&str, &str> {
    let differences = outcome.report["differences"].as_array().unwrap_or_else(|| panic!("{}", outcome.stderr));
    differences.iter().map(|own| (own["kernel"].as_str().unwrap(), own["verdict"].as_str().unwrap())).collect()
}

#[test]
fn no_planted_fault_is_excused() {
    /// Of these, a run that was not tried might give the device's bytes. All others are the device's fault.
    const INCONCLUSIVE: [&str; 8] = [
        "sine_just_out_of_bounds",
        "neither_branch_is_taken",
        "overflow_gives_garbage",
        "sum_returns_the_new_value",
        "tickets_swap_their_bins",
        "records_are_torn",
        "table_probes_backwards",
        "text_is_lost",
    ];
    let outcome = Kernels::new("faults").diff("pocl", "-DFAULTY", "").says("cannot tell").exits(1);
    let names = kernel_names("faults.cl");
    let verdict = |name: &str| if INCONCLUSIVE.contains(&name) { "inconclusive" } else { "device-fault" };
    assert_eq!(verdicts_by_kernel(&outcome), names.iter().map(|name| (name.as_str(), verdict(name))).collect());
}

#[test]
fn a_launch_that_cannot_be_judged_fails_the_comparison() {
    assert_launch(Kernels::new("faults").diff("pocl", "-DFAULTY", "sine_just_out_of_bounds"), "inconclusive");
}

#[test]
fn each_harmless_difference_is_shown_to_be_so() {
    let outcome = Kernels::new("harmless").diff("pocl", "-DSHUFFLED", "").exits(0);
    let found = verdicts_by_kernel(&outcome);
    for name in kernel_names("harmless.cl") {
        let expected = match name.split('_').next().unwrap() {
            "rounding" | "images" => Some("rounding"),
            "order" | "fresh" => Some("order"),
            "choice" => Some("implementation-defined"),
            _ => None,
        };
        assert_eq!(found.get(name.as_str()).copied(), expected, "{name}\n{}", outcome.stderr);
    }
}

/// For what PoCL lacks. The second card computes `other` in place of `own`, for `x` between 0 and 1.
#[test]
fn halves_group_sums_and_minima_have_bounds_of_their_own() {
    let cases = [
        ("half", "exp((half)x)", "as_half((short)(as_short(exp((half)x)) + 1))", "rounding"),
        ("half", "exp((half)x)", "as_half((short)(as_short(exp((half)x)) + 60))", "device-fault"),
        ("half", "(half)x + (half)1", "as_half((short)(as_short((half)x + (half)1) + 1))", "device-fault"),
        ("float", "work_group_reduce_add(x)", "(float)work_group_reduce_add((double)x) + 4e-6f", "rounding"),
        ("float", "work_group_reduce_add(x)", "work_group_reduce_add(x) + 0.01f", "device-fault"),
        ("float", "fmin(x * 0, -x * 0)", "-x * 0", "implementation-defined"),
        ("float", "min(x, sqrt(-x))", "NAN", "implementation-defined"),
    ];
    let sandbox = Sandbox::new();
    let arguments = "[args]\nin = { count = 64, random = { seed = 1 } }\nout = { count = 64, fill = 0 }";
    sandbox
        .write("k.toml", format!("version = 1\nsource = 'k.cl'\noptions = '-cl-std=CL2.0'\nglobal = 64\n{arguments}"));
    for (ty, own, other, verdict) in cases {
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void k(global float *in, global {ty} *out) {{
                float x = in[get_global_id(0)];
            #ifdef __gfx906__
                out[get_global_id(0)] = {own};
            #else
                out[get_global_id(0)] = {other};
            #endif
            }}"
        );
        sandbox.write("k.cl", source).wavegrind(&["launch", "--trace", "t", "k.toml"]).exits(0);
        assert_launch(sandbox.reported("diff", &["--against", "emu:gfx942", "t"]), verdict);
    }
}

#[test]
fn only_the_parsed_build_options_relax_a_bound() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global float *out) { out[0] = sin(out[0]) + ERROR; }";
    let diff = |options: &str| {
        sandbox.write("k.cl", format!("#ifndef ERROR\n#define ERROR 0\n#endif\n{source}"));
        let arguments = "[args]\nout = { values = [0.5] }";
        sandbox
            .write("k.toml", format!("version = 1\nsource = 'k.cl'\noptions = '{options}'\nglobal = 1\n{arguments}"));
        sandbox.wavegrind(&["launch", "--trace", "t", "k.toml"]).exits(0);
        let mut command = sandbox.command(crate::support::WAVEGRIND);
        Outcome::of(command.env("POCL_EXTRA_BUILD_FLAGS", "-DERROR=1e-4f").args(["diff", "--against", "pocl", "t"]))
    };
    diff("-cl-fast-relaxed-math").says("1 rounding").exits(0);
    diff("-DNOTE=-cl-fast-relaxed-math").says("1 device-fault").exits(1);
}

#[test]
fn a_reduction_that_needs_lockstep_is_the_programs_fault() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/cases/wave-unrolled-sum.c", &[]);
    let outcome =
        assert_launch_with_finding(sandbox.reported("diff", &["--against", "pocl", "--", &program]), "program-fault");
    assert_eq!(outcome.report["differences"][0]["finding"]["kind"], "wave-dependence");
}

#[test]
fn rounding_is_measured_and_excuses_no_planted_element() {
    let kernels = Kernels::new("kernels");
    assert_launch_with_finding(kernels.diff("pocl", "", "races"), "rounding");
    assert_launch(kernels.diff("pocl", "", "formulas"), "rounding");
    for kernel in ["maths", "cancels"] {
        assert_launch(kernels.diff("pocl", "-DFUSED", kernel), "rounding");
        let outcome = assert_launch(kernels.diff("pocl", "-DFUSED -DFAULTY", kernel), "device-fault");
        assert_eq!(outcome.report["differences"][0]["objects"][0]["count"], 1);
        outcome.says("out[700]").says("written by work-item (700, 0, 0)");
    }
}

#[test]
fn order_excuses_no_planted_element() {
    let kernels = Kernels::new("kernels");
    assert_launch(kernels.diff("pocl", "-DREVERSED", "compacts"), "order");
    assert_launch(kernels.diff("pocl", "-DREVERSED", "winner"), "order");
    assert_verdicts(kernels.diff("pocl", "", "histogram"), &[]);
    for kernel in ["histogram", "compacts", "tickets"] {
        assert_launch(kernels.diff("pocl", "-DREVERSED -DFAULTY", kernel), "device-fault");
    }
}

#[test]
fn what_the_specification_leaves_open_is_no_fault() {
    let kernels = Kernels::new("kernels");
    assert_launch(kernels.diff("emu:gfx1100", "", "widths"), "implementation-defined").says("sub-group size");
    assert_launch(kernels.diff("emu:tahiti", "", "denormals"), "implementation-defined").says("denormals");
    assert_launch(kernels.diff("pocl", "", "wide_operands"), "implementation-defined").says("mul24");

    let sandbox = &kernels.0;
    let refused = [["clCreateSubBuffer", "implementation-defined"]];
    let profile = std::fs::read_to_string(repository("emu/device/machine/profiles/gfx906.toml")).unwrap();
    sandbox.write("lax.toml", profile.replace("base_alignment_bits = 2048", "base_alignment_bits = 8"));
    let program = sandbox.compile("scenarios/sub-buffer.c", &[]);
    sandbox.run(&["--trace", "strict"], &[&program]);
    sandbox.run(&["--trace", "lax", "--device", "lax.toml"], &[&program]);
    let outcome = sandbox.reported("diff", &["strict", "lax"]).says("CL_MISALIGNED_SUB_BUFFER_OFFSET");
    let outcome = assert_incomplete(outcome, "no counterpart");
    assert_eq!(verdicts(&outcome), refused);
}

#[test]
fn a_kernel_that_overruns_is_kept_from_a_real_device() {
    let outcome = assert_launch_with_finding(Kernels::new("kernels").diff("pocl", "", "overruns"), "program-fault");
    outcome.says("it was not run").says("--risky");
}

#[test]
fn a_driver_that_crashes_or_hangs_is_blamed_at_its_command() {
    let kernels = Kernels::new("kernels");
    let crash = kernels.diff("pocl", "-DFAULTY", "crashes").says("the driver crashed").exits(1);
    assert_eq!(verdicts(&crash), [["clEnqueueNDRangeKernel", "device-fault"]]);
    // Whichever command the limit ends, a kernel that spins cannot pass.
    let hang = kernels.wavegrind("-DFAULTY", &["diff", "--against", "pocl", "--timeout", "2"], "hangs");
    hang.says("the driver hung").exits(1);

    let recording = kernels.wavegrind("-DFAULTY", &["run", "--passthrough=pocl", "--trace", "t"], "crashes");
    assert!(recording.status > 128, "{}", recording.stderr);
    let outcome = assert_incomplete(kernels.0.reported("diff", &["--against", "emu:gfx906", "t"]), "cut short");
    assert_eq!(outcome.report["compared"], 4);
}

#[test]
fn traces_from_a_real_gpu_show_no_fault() {
    let sandbox = Sandbox::new();
    let traces = files("traces/h100", "trace");
    assert_eq!(traces.len(), 2);
    for trace in traces {
        let outcome = sandbox.reported("diff", &["--against", "emu:gfx906", trace.to_str().unwrap()]).exits(0);
        assert!(outcome.report["compared"].as_u64().unwrap() >= 6, "{}", outcome.stderr);
        assert_eq!(outcome.report["skipped"], Value::Array(Vec::new()));
    }
}
