//! Holds the detector, with all its short cuts, against a model that compares every two accesses to every byte,
//! and against launches that differ from a clean one in one way.

use fastrand::Rng;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use wavegrind_engine::{Argument, Grid, Launch, Program, Region, Settings, Shortcut, Shortcuts};
use wavegrind_findings::{Checks, Finding, Kind};
use wavegrind_front::{Environment, Options, Unit};
use wavegrind_ir::{Module, Target};
use wavegrind_memory::Storage;

const BYTES: usize = 1 << 15;
/// `part` is a sub-buffer of `whole`, from a little before the end of a page.
const PART: usize = 4096 - 128;
const HEAD: &str = "kernel void k(global uchar *whole, global uchar *part, global uint *sums) { \
    local ulong room[4096]; local uchar *near = (local uchar *)room; \
    uint l = get_local_id(0), g = get_group_id(0), sum = 0;";
const TYPES: [(&str, usize); 5] = [("uchar", 1), ("ushort", 2), ("uint", 4), ("uint2", 8), ("uint4", 16)];

#[derive(Clone, Copy, PartialEq, Debug)]
enum Action {
    Load,
    /// Of a value that is the same for all, or of the work-item's own.
    Store(bool),
    Atomic,
}

#[derive(Clone, Copy)]
struct Access {
    action: Action,
    memory: &'static str,
    ty: (&'static str, usize),
    /// The index is `((l ^ flip) * step + g * group_step) % wrap + shift`, from `skew` bytes in.
    flip: usize,
    step: usize,
    group_step: usize,
    wrap: Option<usize>,
    shift: usize,
    skew: usize,
    /// Only work-items with `l % every < below` take part.
    every: usize,
    below: usize,
}

#[derive(Clone, Copy)]
enum Statement {
    Access(Access),
    /// With their fence flags.
    Barrier(u32),
    SubGroupBarrier(u32),
}

fn compile(source: &str, width: usize) -> Arc<Module> {
    let target = Target { wavefront_width: width as u32, ..Target::default() };
    let options = Options::parse("-cl-std=CL2.0").unwrap();
    let unit = Unit { name: "k.cl".into(), source: source.into(), options, headers: Vec::new() };
    let built = wavegrind_front::build(&Environment { target, ..Environment::default() }, &[unit], &|_| None);
    Arc::new(built.module.unwrap_or_else(|| panic!("{}", built.log)))
}

fn program(source: &str, width: usize) -> Program {
    Program::new(compile(source, width), Shortcuts::ALL).unwrap()
}

fn buffer(address: u64) -> Region {
    Region::whole(Arc::new(Storage::new(BYTES, address, false).unwrap()))
}

fn races(program: &Program, groups: usize, size: usize, arguments: Vec<Argument>) -> Vec<Finding> {
    findings(program, Checks::NONE.with(Kind::DataRace).with(Kind::WaveDependence), groups, size, arguments)
}

fn findings(program: &Program, checks: Checks, groups: usize, size: usize, arguments: Vec<Argument>) -> Vec<Finding> {
    let grid =
        Grid { dimensions: 1, offset: [0; 3], global: [(groups * size) as u64, 1, 1], local: [size as u32, 1, 1] };
    let settings = Settings {
        checks,
        lockstep: 1,
        schedule: Default::default(),
        capacity: Default::default(),
        threads: 1,
        loop_budget: None,
        local_granule: 1,
    };
    program
        .launch(Default::default(), &Launch { kernel: 0, grid, arguments, indirect: Vec::new() }, &settings)
        .unwrap()
        .findings
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Access {
    /// Mostly like `last`, so that many kernels are free of races or nearly so.
    fn random(rng: &mut Rng, last: Self, size: usize) -> Self {
        let action =
            pick(rng, &[Action::Load, Action::Load, Action::Store(false), Action::Store(true), Action::Atomic]);
        let mut access = Self { action, ..last };
        for _ in 0..rng.usize(..3) {
            match rng.usize(..9) {
                0 => access.memory = pick(rng, &["whole", "part", "near"]),
                1 => access.ty = pick(rng, &TYPES),
                2 => access.flip = pick(rng, &[0, 1, 15, 32, 64]),
                3 => access.step = pick(rng, &[0, 1, 2, 3]),
                4 => access.group_step = pick(rng, &[0, 1, size - 1, size, 3 * size]),
                5 => access.wrap = pick(rng, &[None, Some(8), Some(61), Some(size)]),
                6 => access.shift = pick(rng, &[0, 1, 32, size, PART / access.ty.1]).min(PART / 4),
                7 => access.skew = pick(rng, &[0, 1, 4]),
                _ => (access.every, access.below) = pick(rng, &[(1, 1), (2, 1), (999, 1), (999, 20), (64, 32)]),
            }
        }
        if action == Action::Atomic { Self { ty: TYPES[2], skew: 0, ..access } } else { access }
    }

    fn source(&self, line: usize) -> String {
        let Self { memory, ty: (ty, bytes), flip, step, group_step, shift, skew, every, below, .. } = *self;
        let space = if memory == "near" { "local" } else { "global" };
        let wrap = self.wrap.map_or(String::new(), |wrap| format!(" % {wrap}"));
        let place = format!(
            "(({space} {ty} *)({memory} + {skew}))[((l ^ {flip}) * {step} + g * {group_step}){wrap} + {shift}]"
        );
        let action = match self.action {
            Action::Load => format!("{ty} got = {place}; sum += got{}", if bytes > 4 { ".x" } else { "" }),
            Action::Store(true) => format!("{place} = ({ty})(0x55555555u)"),
            Action::Store(false) => format!("{place} = ({ty})((l + 7 * g + 31 * {line}) % 251 * 0x01010101u)"),
            Action::Atomic => format!("atomic_or(&{place}, 0)"),
        };
        format!("if (l % {every} < {below}) {{ {action}; }}")
    }

    /// Whether it is in local memory, and where.
    fn bytes(&self, group: usize, item: usize) -> impl Iterator<Item = (bool, usize)> {
        let index = ((item ^ self.flip) * self.step + group * self.group_step) % self.wrap.unwrap_or(usize::MAX);
        let start = (index + self.shift) * self.ty.1 + self.skew + if self.memory == "part" { PART } else { 0 };
        let (count, is_local) = (if item % self.every < self.below { self.ty.1 } else { 0 }, self.memory == "near");
        (start..start + count).filter(|&at| at < BYTES).map(move |at| (is_local, at))
    }
}

struct Case {
    /// One to a line, from line 2.
    statements: Vec<Statement>,
    groups: usize,
    size: usize,
    width: usize,
}

/// One work-item's access to a byte.
#[derive(Clone, Copy)]
struct Touch {
    statement: usize,
    action: Action,
    group: usize,
    item: usize,
}

/// What the detector may report, and for each raced byte the reports of which it must make one.
#[derive(Default)]
struct Verdict {
    allowed: BTreeSet<(Kind, usize)>,
    required: HashMap<(Kind, bool, usize), BTreeSet<usize>>,
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let (groups, size, width) = (rng.usize(1..4), pick(rng, &[20, 64, 100, 128]), pick(rng, &[32, 64]));
        let (memory, ty) = (pick(rng, &["whole", "part", "near"]), pick(rng, &TYPES));
        let group_step = if memory == "near" { 0 } else { size };
        let (flip, shift, skew, wrap, action) = (0, 0, 0, None, Action::Load);
        let mut last = Access { action, memory, ty, flip, step: 1, group_step, wrap, shift, skew, every: 1, below: 1 };
        let statement = |_| match rng.usize(..10) {
            0..3 => Statement::Barrier(pick(rng, &[1, 2, 3, 3])),
            3 => Statement::SubGroupBarrier(pick(rng, &[1, 2, 3])),
            _ => {
                last = Access::random(rng, last, size);
                Statement::Access(last)
            }
        };
        Self { statements: (0..2 + groups * size % 7).map(statement).collect(), groups, size, width }
    }

    fn source(&self) -> String {
        let line = |(number, statement): (usize, &Statement)| match statement {
            Statement::Access(access) => access.source(number),
            Statement::Barrier(flags) => format!("barrier({flags});"),
            Statement::SubGroupBarrier(flags) => format!("sub_group_barrier({flags});"),
        };
        let body: Vec<String> = self.statements.iter().enumerate().map(line).collect();
        format!("{HEAD}\n{}\nsums[get_global_id(0)] = sum; }}", body.join("\n"))
    }

    fn arguments() -> Vec<Argument> {
        let whole = buffer(1 << 32);
        let regions = [whole.clone(), Region { offset: PART, size: BYTES - PART, ..whole }, buffer(1 << 33)];
        regions.map(|region| Argument::Buffer(region, 0)).into()
    }

    /// The kind of each finding, and the statement of its store.
    fn detect(&self) -> BTreeSet<(Kind, usize)> {
        let arguments = Self::arguments();
        let findings = races(&program(&self.source(), self.width), self.groups, self.size, arguments);
        findings.iter().map(|finding| (finding.kind, finding.locations[0].line as usize - 2)).collect()
    }

    /// Every access, in the reference schedule.
    fn schedule(&self) -> Vec<(Touch, Access)> {
        let mut touches = Vec::new();
        for (statement, what) in self.statements.iter().enumerate() {
            let &Statement::Access(access) = what else { continue };
            let touch = |id| Touch { statement, action: access.action, group: id / self.size, item: id % self.size };
            touches.extend((0..self.groups * self.size).map(|id| (touch(id), access)));
        }
        let barriers = |before| self.statements[..before].iter().filter(|s| matches!(s, Statement::Barrier(_))).count();
        touches.sort_by_key(|(at, _)| (at.group, barriers(at.statement), at.item / self.width, at.statement, at.item));
        touches
    }

    fn are_ordered(&self, a: Touch, b: Touch, is_local: bool) -> bool {
        let (flag, in_wave) = (if is_local { 1 } else { 2 }, a.item / self.width == b.item / self.width);
        let mut fenced = false;
        let orders = |statement: &Statement| match *statement {
            Statement::Barrier(flags) => flags & flag != 0 || fenced,
            Statement::SubGroupBarrier(flags) => {
                fenced |= flags & flag != 0;
                fenced && in_wave
            }
            Statement::Access(_) => false,
        };
        match a.group == b.group {
            true => a.item == b.item || self.statements[a.statement..b.statement.max(a.statement)].iter().any(orders),
            false => is_local,
        }
    }

    fn model(&self) -> Verdict {
        let (mut verdict, mut memory) = (Verdict::default(), HashMap::<_, (u8, Vec<Touch>)>::new());
        for (b, access) in self.schedule() {
            for (is_local, at) in access.bytes(b.group, b.item) {
                let (held, history) = memory.entry((is_local, at)).or_default();
                let own = ((b.item + 7 * b.group + 31 * b.statement) % 251) as u8;
                let value = if let Action::Store(same) = b.action { Some(if same { 0x55 } else { own }) } else { None };
                let stores = |touch: &Touch| matches!(touch.action, Action::Store(_));
                let rereads = |load: Touch| {
                    let is_own = |touch: &Touch| (touch.group, touch.item) == (load.group, load.item);
                    load.action == Action::Load && history.iter().any(|touch| is_own(touch) && stores(touch))
                };
                for &a in history.iter() {
                    if (a.action == b.action && value.is_none()) || self.are_ordered(a, b, is_local) {
                        continue;
                    }
                    let same_value = stores(&a) && value == Some(*held);
                    let in_wave = a.group == b.group && a.item / self.width == b.item / self.width;
                    let kind =
                        if in_wave && a.statement != b.statement { Kind::WaveDependence } else { Kind::DataRace };
                    let guilty = [a, b].into_iter().filter(|touch| touch.action != Action::Load && !same_value);
                    verdict.allowed.extend(guilty.clone().map(|touch| (kind, touch.statement)));
                    if !same_value && !rereads(a) && !rereads(b) {
                        verdict
                            .required
                            .entry((kind, is_local, at))
                            .or_default()
                            .extend(guilty.map(|touch| touch.statement));
                    }
                }
                // Lanes that all read a byte and then all store to it lose updates.
                if value.is_some()
                    && history.last().is_some_and(|last| (last.statement, last.group) == (b.statement, b.group))
                    && verdict.allowed.contains(&(Kind::WaveDependence, b.statement))
                {
                    verdict.allowed.insert((Kind::DataRace, b.statement));
                }
                *held = value.unwrap_or(*held);
                history.push(b);
            }
        }
        verdict
    }
}

/// `RACE_SEEDS` sets the number of kernels.
fn seeds(default: u64) -> u64 {
    std::env::var("RACE_SEEDS").map_or(default, |count| count.parse().unwrap())
}

/// Each kernel is launched twice, as the second launch may rely on the first.
#[test]
fn no_short_cut_changes_a_finding() {
    for seed in 0..seeds(120) {
        let case = Case::random(&mut Rng::with_seed(seed));
        let module = compile(&case.source(), case.width);
        let find = |shortcuts| {
            let program = Program::new(Arc::clone(&module), shortcuts).unwrap();
            [(); 2].map(|()| findings(&program, Checks::ALL, case.groups, case.size, Case::arguments()))
        };
        let expected = find(Shortcuts::NONE);
        let alone = Shortcut::ALL[seed as usize % Shortcut::ALL.len()];
        assert_eq!(find(Shortcuts::ALL), expected, "seed {seed}:\n{}", case.source());
        assert_eq!(find(Shortcuts::only(alone)), expected, "seed {seed} with {alone:?}:\n{}", case.source());
    }
}

#[test]
fn agrees_with_a_byte_by_byte_model() {
    let seeds = seeds(400);
    let mut racy = 0;
    for seed in 0..seeds {
        let case = Case::random(&mut Rng::with_seed(seed));
        let (found, Verdict { allowed, required }) = (case.detect(), case.model());
        let Case { groups, size, width, .. } = case;
        let context = || format!("seed {seed}, {groups} × {size} by {width}, found {found:?}:\n{}", case.source());
        assert!(found.is_subset(&allowed), "only {allowed:?} race; {}", context());
        for ((kind, _, at), stores) in &required {
            // One race on a byte can hide another, but never a worse one.
            let byte_stores = |is_local| required.get(&(Kind::DataRace, is_local, *at)).into_iter().flatten();
            let mut stores = stores.iter().chain(byte_stores(false)).chain(byte_stores(true));
            let is_found = |&store: &usize| found.contains(&(*kind, store)) || found.contains(&(Kind::DataRace, store));
            assert!(stores.any(is_found), "missed {kind:?} at byte {at}; {}", context());
        }
        racy += u64::from(!found.is_empty());
    }
    assert!((seeds / 5..seeds * 4 / 5).contains(&racy), "{racy} of {seeds} kernels race");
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
        let program = program(&format!("{head} {{ int i = get_global_id(0); {body} }}"), 64);
        let finds_race = |Inputs { integer, real, data, groups, is_aliased }| {
            let input = buffer(1 << 32);
            input.storage.write(0, &[data]);
            let output = if is_aliased { input.clone() } else { buffer(1 << 33) };
            let scalars = [integer, real.to_bits()].map(|bits| Argument::Bytes(bits.to_le_bytes().into()));
            let arguments = scalars.into_iter().chain([input, output].map(|region| Argument::Buffer(region, 0)));
            !races(&program, groups, 64, arguments.collect()).is_empty()
        };
        assert_eq!([clean, clean, racy, racy, clean].map(finds_race), [false, false, true, true, false], "{body}");
    }
}
