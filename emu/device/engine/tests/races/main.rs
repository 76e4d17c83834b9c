//! Holds the race check, with all its short cuts, against the reference checker, against itself without them, and against
//! launches that differ from a clean one in one way.

mod generator;
mod matrices;
mod recorder;
mod reference;

use generator::{BUFFER_BYTES, Case, PART_OFFSET};
use recorder::Recorder;
use reference::{Race, Reference, Shape};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use wavegrind_analysis::Analysis;
use wavegrind_analysis::sharing::Accesses;
use wavegrind_checks::{KernelChecks, Signatures};
use wavegrind_engine::observer::Detail;
use wavegrind_engine::{Argument, Grid, Launch, Program, Region, Settings, Shortcut, Shortcuts};
use wavegrind_execution::{Dispatch, Kernel, LoopBudget, Variables};
use wavegrind_findings::{Checks, Finding, Kind, Severity};
use wavegrind_front::{Environment, Options, Unit};
use wavegrind_ir::{Module, Target};
use wavegrind_memory::Storage;

fn race_checks() -> Checks {
    Checks::NONE.with(Kind::DataRace).with(Kind::WaveDependence)
}

fn compile(source: &str, options: &str, width: usize) -> Arc<Module> {
    let target = Target { wavefront_width: width as u32, ..Target::default() };
    let unit = Unit {
        name: "k.cl".into(),
        source: source.into(),
        options: Options::parse(options).unwrap(),
        headers: Vec::new(),
    };
    let built = wavegrind_front::build(&Environment { target, ..Environment::default() }, &[unit], &|_| None);
    Arc::new(built.module.unwrap_or_else(|| panic!("{}", built.log)))
}

fn buffer(address: u64) -> Region {
    Region::whole(Arc::new(Storage::new(BUFFER_BYTES, address, false).unwrap()))
}

fn generated_arguments() -> Vec<Argument> {
    let whole = buffer(1 << 32);
    let part = Region { offset: PART_OFFSET, size: BUFFER_BYTES - PART_OFFSET, ..whole.clone() };
    [whole, part, buffer(2 << 32), buffer(3 << 32)].map(|region| Argument::Buffer(region, 0)).into()
}

fn launch(Shape { groups, group_size, .. }: Shape, arguments: Vec<Argument>) -> Launch {
    let grid = Grid {
        dimensions: 1,
        offset: [0; 3],
        global: [(groups * group_size) as u64, 1, 1],
        local: [group_size as u32, 1, 1],
    };
    Launch { kernel: 0, grid, arguments, indirect: Vec::new() }
}

fn findings(program: &Program, checks: Checks, shape: Shape, arguments: Vec<Argument>) -> Vec<Finding> {
    run(program, checks, shape.lockstep, &launch(shape, arguments))
}

fn run(program: &Program, checks: Checks, lockstep: usize, launch: &Launch) -> Vec<Finding> {
    let settings = Settings {
        checks,
        schedule: Default::default(),
        capacity: Default::default(),
        lockstep,
        threads: 1,
        loop_budget: None,
        local_granule: 1,
    };
    program.launch(Default::default(), launch, &settings).unwrap().findings
}

/// Runs a kernel once. Returns the fast checker's errors, and the reference after it has seen the same run.
fn check_both_ways(case: &Case) -> (BTreeSet<Race>, Reference) {
    let module = compile(&case.source, case.options, case.shape.width);
    let analysis = Analysis::new(&module, 0, Detail::Optimize, Shortcuts::ALL).unwrap();
    let accesses = Accesses::new(&analysis);
    let checks = KernelChecks::new(&analysis);
    let kernel = Kernel::new(analysis, Default::default(), |site| checks.site_watchers(site)).unwrap();
    let variables = Variables::new(&module).unwrap();
    let launch = launch(case.shape, generated_arguments());
    let options = wavegrind_execution::RunOptions {
        schedule: case.schedule,
        capacity: Default::default(),
        threads: 1,
        groups: 0..u64::MAX,
        local_granule: 1,
        tracks_undefined_bits: false,
        may_presume_defined: false,
        loop_budget: LoopBudget::None,
    };
    let steps = Mutex::default();
    let dispatch = Dispatch::new(&kernel, &variables, &launch, options).unwrap();
    let recorder = Box::new(Recorder { steps: &steps, accesses: &accesses });
    let options = wavegrind_checks::CheckOptions { enabled: race_checks(), lockstep: case.shape.lockstep };
    let (_, verdict) = checks.run(&dispatch, options, Some(recorder)).unwrap();

    let findings = verdict.into_findings(&Signatures::new(&module.sources)).certain;
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error);
    let mut reference = Reference::new(case.shape);
    steps.lock().unwrap().iter().for_each(|step| step.replay(&mut reference));
    (errors.map(|error| (error.kind, error.locations[0].line, error.locations[1].line)).collect(), reference)
}

/// `RACE_SEEDS=FROM..TO` chooses other kernels.
fn seeds(count: u64) -> Range<u64> {
    std::env::var("RACE_SEEDS").map_or(0..count, |range| {
        let (from, to) = range.split_once("..").expect("RACE_SEEDS is FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    })
}

fn describe(seed: u64, Case { source, shape, schedule, .. }: &Case) -> String {
    let Shape { groups, group_size, width, lockstep } = shape;
    let lines = Vec::from_iter(source.lines().zip(1..).map(|(text, number)| format!("{number:3} {text}")));
    format!(
        "seed {seed}: {groups} groups of {group_size}, width {width}, lockstep {lockstep}, {schedule}\n{}",
        lines.join("\n")
    )
}

#[test]
fn agrees_with_the_reference() {
    let seeds = seeds(1000);
    let mut racy = 0;
    let mut handing_over = 0;
    let mut disagreements = Vec::new();
    for seed in seeds.clone() {
        let case = Case::new(seed);
        let (found, reference) = check_both_ways(&case);
        let expected = reference.races();
        if found != expected {
            let [missed, wrong] = [&expected - &found, &found - &expected];
            disagreements.push(format!("missed {missed:?}, wrongly found {wrong:?}; {}", describe(seed, &case)));
        }
        racy += usize::from(!expected.is_empty());
        handing_over += usize::from(reference.has_handed_over);
    }
    assert!(disagreements.is_empty(), "{} disagree:\n{}", disagreements.len(), disagreements.join("\n"));
    // A generator that drifts to one side would test little.
    let count = seeds.count();
    println!("of {count} kernels, {racy} race and {handing_over} hand data over");
    assert!((count / 5..count * 4 / 5).contains(&racy) && handing_over > count / 20);
}

/// What is found where, in each launch.
fn places(launches: &[Vec<Finding>]) -> Vec<BTreeSet<(Kind, Severity, Option<String>)>> {
    let place = |finding: &Finding| (finding.kind, finding.severity, finding.signature.clone());
    launches.iter().map(|findings| findings.iter().map(place).collect()).collect()
}

/// Each kernel is launched twice, as the second launch may rely on the first.
#[test]
fn no_short_cut_changes_a_finding() {
    for seed in seeds(200) {
        let case = Case::new(seed);
        let module = compile(&case.source, case.options, case.shape.width);
        let find = |shortcuts| {
            let program = Program::new(Arc::clone(&module), shortcuts).unwrap();
            [(); 2].map(|()| findings(&program, Checks::ALL, case.shape, generated_arguments()))
        };
        // This one changes the counts, and may change the examples.
        let estimating = Shortcuts::only(Shortcut::KnownRace);
        let expected = find(estimating);
        assert_eq!(places(&expected), places(&find(Shortcuts::NONE)), "{}", describe(seed, &case));
        let alone = Shortcut::ALL[fastrand::Rng::with_seed(seed).usize(..Shortcut::ALL.len())];
        assert_eq!(find(Shortcuts::ALL), expected, "{}", describe(seed, &case));
        assert_eq!(find(estimating.with(alone)), expected, "with {alone:?}, {}", describe(seed, &case));
    }
}

/// What may change from one launch of a kernel to the next.
#[derive(Clone, Copy)]
struct Inputs {
    integer: u32,
    real: f32,
    data: u8,
    groups: usize,
    is_aliased: bool,
}

#[test]
fn a_clean_launch_hides_no_race_in_a_later_one() {
    let clean = Inputs { integer: 0, real: 0.0, data: 0, groups: 2, is_aliased: false };
    let cases = [
        ("out[(i ^ 1) >> integer] = i;", Inputs { integer: 1, ..clean }),
        ("out[(i ^ 1) >> (int)real] = i;", Inputs { real: 1.0, ..clean }),
        ("out[(i ^ 1) >> in[0]] = i;", Inputs { data: 1, ..clean }),
        ("out[i % 128] = i;", Inputs { groups: 3, ..clean }),
        ("out[i ^ 1] = in[i] + 1;", Inputs { is_aliased: true, ..clean }),
        ("out[i ^ 1] = i; if (in[0]) out[i] = -i;", Inputs { data: 1, ..clean }),
        ("if (out[i / 2] != in[0]) out[i / 2] = i;", Inputs { data: 1, ..clean }),
        ("out[i / 2] = i * in[0];", Inputs { data: 1, ..clean }),
        ("out[i] = i; if (!in[0]) barrier(CLK_GLOBAL_MEM_FENCE); out[i ^ 1] = -i;", Inputs { data: 1, ..clean }),
    ];
    for (body, racy) in cases {
        let head = "kernel void k(uint integer, float real, global const int *in, global int *out)";
        let source = format!("{head} {{ int i = get_global_id(0); {body} }}");
        let program = Program::new(compile(&source, "-cl-std=CL2.0", 64), Shortcuts::ALL).unwrap();
        let finds_race = |Inputs { integer, real, data, groups, is_aliased }| {
            let input = buffer(1 << 32);
            input.storage.write(0, &[data]);
            let output = if is_aliased { input.clone() } else { buffer(1 << 33) };
            let scalars = [integer, real.to_bits()].map(|bits| Argument::Bytes(bits.to_le_bytes().into()));
            let arguments = scalars.into_iter().chain([input, output].map(|region| Argument::Buffer(region, 0)));
            let shape = Shape { groups, group_size: 64, width: 64, lockstep: 1 };
            !findings(&program, race_checks(), shape, arguments.collect()).is_empty()
        };
        assert_eq!([clean, clean, racy, racy, clean].map(finds_race), [false, false, true, true, false], "{body}");
    }
}
