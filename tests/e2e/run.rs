//! `wavegrind run`: real programs, exit statuses, signals, and many processes.

use crate::support::{Outcome, Sandbox, WAVEGRIND, repository};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

fn with_overrun() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/overrun.c", &[]);
    (sandbox, program)
}

#[test]
fn clinfo_sees_only_the_chosen_cards() {
    let outcome = Sandbox::new().run(&["--device", "tahiti,gfx1100"], &["clinfo"]).exits(0);
    let values = |key: &str| -> Vec<String> {
        outcome.stdout.lines().filter_map(|line| Some(line.trim().strip_prefix(key)?.trim().to_lowercase())).collect()
    };
    assert_eq!(values("Number of platforms"), ["1"]);
    assert_eq!(values("Platform Name")[0], "wavegrind");
    assert_eq!(values("Device Name")[..2], ["tahiti", "gfx1100"]);
}

#[test]
fn pyopencl_runs_and_its_embedded_kernel_is_placed() {
    let sandbox = Sandbox::new();
    let script = repository("tests/hosts/squares.py");
    sandbox.write("squares.py", std::fs::read(script).unwrap());
    // Debian's packages are installed for this interpreter, which need not be the one on PATH.
    let program = ["/usr/bin/python3", "squares.py", "too many"];
    assert_eq!(sandbox.run(&[], &program[..2]).exits(0).stdout, "wavegrind 328350\n");
    sandbox.run(&[], &program).exits(1).says("squares.py:11:");
}

#[test]
fn a_finding_names_the_kernels_file_the_macro_and_the_hosts_line() {
    let (sandbox, program) = with_overrun();
    let outcome = sandbox.run(&[], &[&program]).exits(1).says("overrun.cl:4:").says("#define STORE");
    let outcome = outcome.says("overrun.c:8:").says("called from `main`").says("1 error, 0 warnings in 3 launches");
    assert!(outcome.stdout.is_empty() && !outcome.stderr.contains('\x1b'));
    let [finding] = outcome.findings() else { panic!("{}", outcome.stderr) };
    assert_eq!(
        [&finding["kind"], &finding["kernel"], &finding["call"]],
        ["out-of-bounds", "overrun", "clEnqueueNDRangeKernel"]
    );
    assert_eq!([&outcome.report["version"], &outcome.report["launches"], &finding["count"]], [1, 3, 3]);
    assert_eq!(finding["locations"][0]["file"], repository("tests/hosts/overrun.cl").to_str().unwrap());
}

#[test]
fn cxx_names_are_demangled() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&[], &[&sandbox.compile("tests/hosts/wrapped.cpp", &[])]).exits(1);
    let function = outcome.findings()[0]["host_stack"][0]["function"].as_str().unwrap();
    assert_eq!(function, "app::Uploader::allocate(unsigned long)");
}

#[test]
fn the_programs_own_status_wins_and_its_findings_outlive_it() {
    let (sandbox, program) = with_overrun();
    for (ending, status) in [("7", 7), ("kill", 137)] {
        assert_eq!(sandbox.run(&[], &[&program, ending]).exits(status).findings()[0]["count"], 3);
    }
}

#[test]
fn a_run_that_checked_nothing_does_not_pass() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&[], &["true"]).exits(125).says("never reached").report["launches"], 0);
    sandbox.run(&[], &["./absent"]).exits(125).says("cannot start ./absent");
    sandbox.run(&["--checks", "leek"], &["true"]).exits(125).says("did you mean `leak`");
    sandbox.run(&["--device", "tahity"], &["true"]).exits(125).says("did you mean `tahiti`");
    sandbox.run(&["--sarif", "."], &["touch", "ran"]).exits(125).says("cannot write .");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn findings_show_at_once_and_a_signal_leaves_the_report_and_no_temporary_files() {
    let (sandbox, program) = with_overrun();
    std::fs::create_dir(sandbox.path("tmp")).unwrap();
    for (signal, status) in [("TERM", 143), ("INT", 130)] {
        let mut command = sandbox.command(WAVEGRIND);
        command.args(["run", "--report", signal, &program, "wait"]).env("TMPDIR", sandbox.path("tmp"));
        let mut tool = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(tool.stderr.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("error[out-of-bounds]")));
        Outcome::of(Command::new("sh").args(["-c", &format!("kill -{signal} {}", tool.id())])).exits(0);
        assert_eq!(tool.wait().unwrap().code(), Some(status));
        assert!(sandbox.read(signal).contains("out-of-bounds"));
    }
    assert_eq!(sandbox.path("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn many_processes_give_one_report() {
    let (sandbox, program) = with_overrun();
    let outcome = sandbox.run(&[], &["sh", "-c", r#"for i in 1 2 3 4; do "$0" & done; wait"#, &program]).exits(1);
    assert_eq!(outcome.findings().iter().map(|finding| &finding["count"]).collect::<Vec<_>>(), [12]);
    assert_eq!(outcome.stderr.matches("error[out-of-bounds]").count(), 1);
}

#[test]
fn checks_and_kernels_can_be_chosen() {
    let (sandbox, program) = with_overrun();
    sandbox.run(&["--checks", "leak,data-race"], &[&program]).passes();
    assert!(!sandbox.run(&["--kernel", "reduce*"], &[&program]).stderr.contains("out-of-bounds"));
    sandbox.run(&["--kernel", "reduce,over*"], &[&program]).exits(1);
}

#[test]
fn the_driver_reports_by_itself_when_no_tool_is_above_it() {
    let (sandbox, program) = with_overrun();
    sandbox.write("vendors/wavegrind.icd", WAVEGRIND);
    let mut command = sandbox.command(program);
    Outcome::of(command.env("OCL_ICD_VENDORS", sandbox.path("vendors/"))).exits(0).says("error[out-of-bounds]");
    assert_eq!(Outcome::of(command.env("WAVEGRIND_CHECKS", "none")).exits(0).stderr, "");
}

#[test]
fn a_signal_reaches_the_program_once_whoever_it_is_sent_to() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/count-signals.c", &[]);
    for to_group in [false, true] {
        let mut command = Command::new(WAVEGRIND);
        command.args(["run", &program]).current_dir(sandbox.path("")).process_group(0);
        let mut tool = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(tool.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "ready");
        let send = if to_group { kill_process_group } else { kill_process };
        send(Pid::from_child(&tool), Signal::INT).unwrap();
        assert_eq!(lines.next().unwrap(), "1");
        assert!(tool.wait().unwrap().success());
    }
}

#[test]
fn the_program_ignores_the_signals_that_it_would_by_itself() {
    let sandbox = Sandbox::new();
    for traps in [":", "trap '' PIPE HUP USR1 XFSZ"] {
        let ignored = |wrapper: &str| {
            let script = format!("{traps}; exec {wrapper} sed -n 's/SigIgn:\\s*//p' /proc/self/status");
            let mask = Outcome::of(sandbox.command("sh").args(["-c", &script, WAVEGRIND])).stdout;
            // The signals from 32 on begin with the C library's own.
            u64::from_str_radix(mask.trim(), 16).unwrap() & 0x7fff_ffff
        };
        assert_eq!(ignored(r#""$0" run --"#), ignored(""));
    }
}
