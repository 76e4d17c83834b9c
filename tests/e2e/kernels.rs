//! Runs each file of `tests/kernels`, whose README gives the format.

use crate::interpreter::{self, Launch};
use crate::support::{DEVICES, Outcome, Sandbox, check_all, files};
use serde_json::Value;
use std::path::Path;
use wavegrind_interpreter::Error;
use wavegrind_simd::InstructionSet;

const CHECK: &str = "-DCHECK(c)=do{if(!(c))*failed=__LINE__;}while(0)";
const SELF_CHECKING: &str = "(global int *failed)";
/// The launch of a kernel that checks itself.
const GLOBAL_SIZE: u32 = 200;
const LOCAL_SIZE: u32 = 100;
/// How many instructions a work-item may run. The few kernels that need more would take most of the time.
const INTERPRETER_FUEL: u64 = 100_000;

#[test]
fn kernel_files() {
    let only = std::env::var("KERNEL_TEST").unwrap_or_default();
    let mut paths = files("tests/kernels", "cl");
    paths.retain(|path| path.to_string_lossy().contains(&only));
    assert!(!paths.is_empty(), "no file matches KERNEL_TEST={only}");
    check_all(&paths, |path| {
        let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        let test = KernelTest { path, text: &text };
        InstructionSet::available().try_for_each(|set| {
            test.run(set).map_err(|complaint| format!("{} with {set}: {complaint}", path.display()))
        })
    });
}

/// `kernel_files` holds the compiled code to the same `CHECK`s, so a file that fails only there has been miscompiled.
#[test]
fn kernels_that_check_themselves_pass_on_the_interpreter() {
    let mut interpreted = 0;
    let mut skipped = Vec::new();
    for path in files("tests/kernels", "cl") {
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        let test = KernelTest { path: &path, text: &text };
        // One card is enough: without sub-groups, the width of a wavefront changes nothing.
        let device = test.devices().pop().unwrap();
        for kernel in test.self_checking_kernels() {
            let name = format!("`{kernel}` of {} on {device}", path.display());
            match test.interpret(device, kernel) {
                Ok(0) => interpreted += 1,
                Ok(line) => panic!("{name} fails the CHECK on line {line}"),
                // The engine follows undefined bits through arithmetic, so it allows some branches that end here.
                Err(error @ (Error::Unsupported(_) | Error::OutOfFuel | Error::UndefinedBranch)) => {
                    skipped.push(format!("{name}: {error}"));
                }
                Err(error) => panic!("{name}: {error}"),
            }
        }
    }
    let summary = format!("{interpreted} were interpreted, and {} skipped:\n{}", skipped.len(), skipped.join("\n"));
    println!("{summary}");
    assert!(interpreted > skipped.len(), "{summary}");
}

/// A finding that a comment asks for.
#[derive(Debug)]
struct Expected<'a> {
    line: usize,
    severity: &'a str,
    kind: &'a str,
    words: &'a str,
}

impl Expected<'_> {
    fn matches(&self, finding: &Value) -> bool {
        finding["kind"] == self.kind
            && finding["severity"] == self.severity
            && finding["locations"].as_array().unwrap().iter().any(|at| at["line"] == self.line)
            && finding.to_string().contains(self.words)
    }
}

pub struct KernelTest<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl KernelTest<'_> {
    /// The line and the text of each `// KEY: TEXT`.
    fn comments(&self, key: &str) -> impl Iterator<Item = (usize, &str)> {
        let pieces = (1..).zip(self.text.lines()).flat_map(|(n, line)| line.split("// ").skip(1).map(move |c| (n, c)));
        pieces.filter_map(move |(line, comment)| Some((line, comment.strip_prefix(key)?.strip_prefix(": ")?.trim())))
    }

    pub fn words(&self, key: &str) -> Vec<&str> {
        self.comments(key).flat_map(|(_, text)| text.split(' ')).collect()
    }

    pub fn devices(&self) -> Vec<&str> {
        Some(self.words("devices")).filter(|devices| !devices.is_empty()).unwrap_or(DEVICES.into())
    }

    fn expected(&self) -> Vec<Expected<'_>> {
        let of_severity = |severity| {
            self.comments(severity).map(move |(line, text)| {
                let (kind, words) = text.split_once(": ").unwrap_or((text, ""));
                Expected { line, severity, kind, words }
            })
        };
        ["error", "warning"].into_iter().flat_map(of_severity).collect()
    }

    pub fn options(&self) -> String {
        format!("{CHECK} {}", self.words("options").join(" "))
    }

    fn self_checking_kernels(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(|line| Some(line.strip_prefix("kernel void ")?.split_once(SELF_CHECKING)?.0))
    }

    /// Runs a kernel that checks itself on the interpreter, and gives `*failed`.
    fn interpret(&self, device: &str, kernel: &str) -> Result<u32, Error> {
        let module = interpreter::build(device, self.text, &self.options());
        let mut launch = Launch::new(&module, &[GLOBAL_SIZE], &[LOCAL_SIZE]);
        let failed = launch.buffer(&[0]);
        launch.run(kernel, &[failed], INTERPRETER_FUEL)?;
        Ok(launch.words(failed, 1)[0])
    }

    /// The text of a launch file for each launch.
    pub fn launches(&self) -> Vec<String> {
        let options = self.options();
        let head = format!("version = 1\nsource = {:?}\noptions = {options:?}\n", self.path);
        let described = self.text.split("/* launch").skip(1).map(|rest| rest.split("*/").next().unwrap().to_owned());
        let self_checking = self.self_checking_kernels().map(|name| {
            let sizes = format!("global = {GLOBAL_SIZE}\nlocal = {LOCAL_SIZE}");
            format!("kernel = '{name}'\n{sizes}\nargs.failed = {{ values = [0], expect = 0 }}")
        });
        let mut bodies: Vec<String> = described.chain(self_checking).collect();
        if self.comments("build error").next().is_some() {
            bodies = vec!["global = 1".into()];
        }
        bodies.iter().map(|body| format!("{head}{body}")).collect()
    }

    pub fn run(&self, set: InstructionSet) -> Result<(), String> {
        let launches = self.launches();
        let sandbox = Sandbox::with_instruction_set(set);
        if launches.is_empty() {
            return Err(format!("it has no `/* launch` comment and no `kernel void NAME{SELF_CHECKING}`"));
        }
        let hangs = self.expected().iter().any(|expected| expected.kind == "hang");
        for device in self.devices() {
            for checks in ["all", "none"].into_iter().filter(|&checks| checks == "all" || !hangs) {
                let flags = [vec!["launch.toml", "--device", device, "--checks", checks], self.words("flags")].concat();
                let launch = |text| sandbox.write("launch.toml", text).reported("launch", &flags);
                let outcomes: Vec<Outcome> = launches.iter().map(launch).collect();
                self.judge(&outcomes, checks == "all").map_err(|complaint| {
                    let stderr: String = outcomes.iter().map(|outcome| outcome.stderr.as_str()).collect();
                    format!("on {device} with checks {checks}: {complaint}\n{stderr}")
                })?;
            }
        }
        Ok(())
    }

    /// Runs a module that was compiled from the file. With `is_as_written`, it must give the file's findings too.
    pub fn run_module(&self, sandbox: &Sandbox, module: &str, is_as_written: bool) -> Result<(), String> {
        let device = self.devices().into_iter().find(|device| device.starts_with("gfx")).unwrap();
        let checks = if is_as_written { "all" } else { "none" };
        let flags = [vec!["launch.toml", "--device", device, "--checks", checks], self.words("flags")].concat();
        let launches =
            self.launches().into_iter().map(|text| text.replace(&format!("{:?}", self.path), &format!("{module:?}")));
        let outcomes =
            Vec::from_iter(launches.map(|text| sandbox.write("launch.toml", text).reported("launch", &flags)));
        assert!(!outcomes.is_empty());
        let stderr: String = outcomes.iter().map(|outcome| outcome.stderr.as_str()).collect();
        self.judge(&outcomes, is_as_written)
            .map_err(|complaint| format!("{}: {complaint}\n{stderr}", self.path.display()))
    }

    fn judge(&self, outcomes: &[Outcome], checked: bool) -> Result<(), String> {
        if self.comments("build error").next().is_some() {
            return self.judge_build(&outcomes[0]);
        }
        // After a hang nothing is compared, which is a failure too.
        let hung = |outcome: &Outcome| outcome.findings().iter().any(|finding| finding["kind"] == "hang");
        let has_failed = |outcome: &&Outcome| outcome.report["failures"] != serde_json::json!([]) && !hung(outcome);
        if let Some(failed) = outcomes.iter().find(has_failed) {
            return Err(format!("it failed with status {} (`failed` holds the line of a CHECK)", failed.status));
        }
        let expected = if checked { self.expected() } else { Vec::new() };
        let findings: Vec<&Value> = outcomes.iter().flat_map(Outcome::findings).collect();
        if let Some(missed) = expected.iter().find(|expected| !findings.iter().any(|found| expected.matches(found))) {
            return Err(format!("no finding for {missed:?}"));
        }
        if let Some(stray) = findings.iter().find(|found| !expected.iter().any(|expected| expected.matches(found))) {
            return Err(format!("no comment expects {}", stray["message"]));
        }
        let printed: Vec<&str> = outcomes.iter().flat_map(|outcome| outcome.stdout.lines()).collect();
        let wanted: Vec<&str> = self.comments("prints").map(|(_, text)| text).collect();
        if printed == wanted { Ok(()) } else { Err(format!("it printed {printed:?}, not {wanted:?}")) }
    }

    fn judge_build(&self, outcome: &Outcome) -> Result<(), String> {
        let name = self.path.file_name().unwrap().to_string_lossy();
        let errors: Vec<&str> = outcome.stderr.split("error: ").collect();
        for (line, words) in self.comments("build error") {
            // The place comes before or after the message. The excerpt repeats the comment, and so does not count.
            let place = format!("{name}:{line}:");
            let found = errors.windows(2).any(|pair| {
                let mut rest = pair[1].lines();
                let before = pair[0].rsplit('\n').next().unwrap();
                let message = rest.next().unwrap_or_default();
                !before.ends_with("// build ")
                    && message.contains(words)
                    && (before.contains(&place) || rest.next().is_some_and(|after| after.contains(&place)))
            });
            if !found || !outcome.stderr.contains("does not build") {
                return Err(format!("line {line} has no build error with `{words}`"));
            }
        }
        Ok(())
    }
}
