//! Seeded kernels that race, or nearly do. Each statement has a line of its own.
//!
//! Every value has the same in all its bytes, so that "stores the same value" means one thing at any size.

use crate::reference::Shape;
use fastrand::Rng;
use wavegrind_schedule::Schedule;

pub const BUFFER_BYTES: usize = 1 << 15;
/// `part` is a sub-buffer of `whole`, from a little before the end of a page.
pub const PART_OFFSET: usize = 4096 - 128;
const HEAD: &str = "kernel void k(global uchar *whole, global uchar *part, global uint *flags, global uint *sums) { \
    local ulong room[4096]; local uchar *near = (local uchar *)room; local uint near_flags[2]; \
    uint l = get_local_id(0), g = get_group_id(0), sum = 0;";
const TYPES: [(&str, usize); 5] = [("uchar", 1), ("ushort", 2), ("uint", 4), ("uint2", 8), ("uint4", 16)];

pub struct Case {
    pub source: String,
    pub options: &'static str,
    pub shape: Shape,
    pub schedule: Schedule,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let shape = Shape {
            groups: rng.usize(1..4),
            group_size: pick(&mut rng, &[20, 64, 72, 100, 128]),
            width: pick(&mut rng, &[32, 64]),
            lockstep: pick(&mut rng, &[1, 1, 1, 1, 1, 4, 32]),
        };
        let schedule = if rng.usize(..6) == 0 { Schedule::Random(seed) } else { Schedule::Reference };
        let is_legacy = rng.usize(..5) == 0;
        let mut generator = Generator { place: Place::new(&mut rng, shape), rng, shape, is_legacy, lines: Vec::new() };
        match seed % 8 {
            0 | 1 => generator.phases(),
            2 => generator.rotations(),
            3 => generator.subscripts(),
            _ => generator.hand_overs(),
        }
        let source = format!("{HEAD}\n{}\nsums[get_global_id(0)] = sum; }}", generator.lines.join("\n"));
        Self { source, options: if is_legacy { "" } else { "-cl-std=CL2.0" }, shape, schedule }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// The element `((l ^ flip) * step + g * group_step) % wrap + shift`, from `skew` bytes in.
#[derive(Clone, Copy)]
struct Place {
    memory: &'static str,
    ty: (&'static str, usize),
    flip: usize,
    /// In a loop, `turn & turn_mask` flips too.
    turn_mask: usize,
    step: usize,
    group_step: usize,
    wrap: Option<usize>,
    shift: usize,
    skew: usize,
}

impl Place {
    /// Each work-item has its own.
    fn new(rng: &mut Rng, shape: Shape) -> Self {
        let memory = pick(rng, &["whole", "part", "near"]);
        let group_step = if memory == "near" { 0 } else { shape.group_size };
        Self {
            memory,
            ty: pick(rng, &TYPES),
            flip: 0,
            turn_mask: 0,
            step: 1,
            group_step,
            wrap: None,
            shift: 0,
            skew: 0,
        }
    }

    fn vary(&mut self, rng: &mut Rng, group_size: usize) {
        match rng.usize(..8) {
            0 => self.memory = pick(rng, &["whole", "part", "near"]),
            1 => self.ty = pick(rng, &TYPES),
            2 => self.flip = pick(rng, &[0, 1, 15, 32, 64]),
            3 => self.step = pick(rng, &[0, 1, 2, 3]),
            4 => self.group_step = pick(rng, &[0, 1, group_size - 1, group_size, 3 * group_size]),
            5 => self.wrap = pick(rng, &[None, Some(8), Some(61), Some(group_size)]),
            6 => self.shift = pick(rng, &[0, 1, 32, group_size, PART_OFFSET / self.ty.1]).min(PART_OFFSET / 4),
            _ => self.skew = pick(rng, &[0, 1, 4]),
        }
    }

    fn space(&self) -> &'static str {
        if self.memory == "near" { "local" } else { "global" }
    }

    fn source(&self) -> String {
        let Self { memory, ty: (ty, _), flip, step, group_step, shift, skew, .. } = *self;
        let flip = if self.turn_mask == 0 { flip.to_string() } else { format!("(turn & {})", self.turn_mask) };
        let wrap = self.wrap.map_or(String::new(), |wrap| format!(" % {wrap}"));
        format!(
            "(({} {ty} *)({memory} + {skew}))[((l ^ {flip}) * {step} + g * {group_step}){wrap} + {shift}]",
            self.space()
        )
    }
}

/// What an atomic or a fence is meant for. Its order is mostly one that does the job.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Release,
    Acquire,
}

struct Generator {
    rng: Rng,
    shape: Shape,
    is_legacy: bool,
    /// Of the last access. The next is mostly like it, so that many kernels are free of races or nearly so.
    place: Place,
    lines: Vec<String>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.rng.usize(..count) == 0
    }

    /// Accesses by many work-items in many patterns, with barriers between some.
    fn phases(&mut self) {
        for _ in 0..self.rng.usize(2..10) {
            if self.rng.usize(..10) < 4 {
                self.barrier();
            } else {
                (0..self.rng.usize(..3)).for_each(|_| self.place.vary(&mut self.rng, self.shape.group_size));
                let actor = self.pick(&["1", "1", "1", "l % 2 == 0", "l == 0", "l < 20", "l % 64 < 32"]);
                self.access(actor);
            }
        }
    }

    /// Mostly loads, from one array, at subscripts that the proofs can follow in part. Many have no conflict, or one late.
    fn subscripts(&mut self) {
        const SUBSCRIPTS: [&str; 16] = [
            "i",
            "i + 512",
            "2 * i",
            "2 * i + 1",
            "2 * i - (i & 7)",
            "2 * i - (i & 7) + 8",
            "l % 8 * 16 + l / 8 + g * 128",
            "(i & 15) * 24 + (i >> 4)",
            "(i & 15) * 23 + (i >> 4)",
            "(i & ~3) + 3 - i % 4",
            "min(i, 200u)",
            "mad24(g, 128u, l)",
            "(l * l & 1) * 384 + i",
            "(i * 37) % 389",
            "l / 16 + 1000",
            "1000 + g",
        ];
        let (memory, space) = self.pick(&[("whole", "global"), ("part", "global"), ("near", "local")]);
        let (ty, _) = self.pick(&TYPES[..4]);
        let own = self.pick(&SUBSCRIPTS[..14]);
        self.lines.push("uint i = get_global_id(0);".into());
        for _ in 0..self.rng.usize(2..8) {
            let writes = self.one_in(3);
            let subscript = if self.one_in(if writes { 6 } else { 2 }) { self.pick(&SUBSCRIPTS) } else { own };
            let element = format!("(({space} {ty} *){memory})[{subscript}]");
            let actor = self.pick(&["1", "1", "1", "l % 3 == 0", "i < 150"]);
            let value = self.pick(&["1", "(i % 251)"]);
            self.lines.push(match (writes, ty) {
                (true, _) => format!("if ({actor}) {element} = ({ty})({value} * 0x01010101u);"),
                (false, "uint2") => format!("if ({actor}) {{ uint2 both = {element}; sum += both.x + both.y; }}"),
                (false, _) => format!("if ({actor}) sum += {element};"),
            });
            if self.one_in(6) {
                self.barrier();
            }
        }
    }

    /// Loops in which each wavefront goes round its own slice of local memory, often enough for races to be well known.
    /// Others then come to the slices.
    fn rotations(&mut self) {
        self.place = Place { memory: "near", ty: TYPES[2], group_step: 0, ..self.place };
        for _ in 0..self.rng.usize(1..3) {
            let turns = self.pick(&[2, 5, 24]);
            self.lines.push(format!("for (uint turn = 0; turn < {turns} + flags[9]; turn++) {{"));
            for _ in 0..self.rng.usize(1..5) {
                self.place.turn_mask = self.pick(&[0, 1, 3, 3, 31]);
                let actor = self.pick(&["1", "1", "1", "(l + turn) % 3 != 0"]);
                match self.rng.usize(..12) {
                    0 => self.barrier(),
                    1 | 2 => {
                        let fence = self.fence(Purpose::Release);
                        self.lines.push(format!("{fence};"));
                    }
                    _ => self.access(actor),
                }
            }
            self.lines.push("}".into());
        }
        self.place = Place { turn_mask: 0, shift: self.rng.usize(..20), ..self.place };
        if self.one_in(2) {
            self.hand_overs();
        }
    }

    /// A chain of work-items, each of which may acquire, touches the data and may release.
    fn hand_overs(&mut self) {
        self.place = Place { step: 0, group_step: 0, ..self.place };
        let mut flag = self.flag();
        for actor in self.actors() {
            self.synchronise(&actor, flag, Purpose::Acquire);
            for _ in 0..self.pick(&[0, 1, 1, 1, 2]) {
                if self.one_in(8) {
                    self.place.vary(&mut self.rng, self.shape.group_size);
                }
                // After a barrier, another may make the access.
                let neighbour = actor.replace("l ==", "(l ^ 33) ==");
                let is_delegated = self.one_in(6);
                self.access(if is_delegated { &neighbour } else { &actor });
            }
            if self.one_in(5) {
                flag = self.flag();
            }
            self.synchronise(&actor, flag, Purpose::Release);
        }
    }

    /// In the order in which they run by default.
    fn actors(&mut self) -> Vec<String> {
        let Shape { groups, group_size, .. } = self.shape;
        let count = self.rng.usize(2..5);
        let mut items = Vec::from_iter((0..count).map(|_| (self.rng.usize(..groups), self.rng.usize(..group_size))));
        items.sort_unstable();
        let condition = |(group, item): (usize, usize)| match self.rng.usize(..16) {
            0 | 1 => format!("l == {item}"),
            2 => format!("l % 32 == {}", item % 32),
            3 => format!("g == {group} && l / 4 == {}", item / 4),
            _ => format!("g == {group} && l == {item}"),
        };
        items.into_iter().map(condition).collect()
    }

    /// An atomic object, with its address space.
    fn flag(&mut self) -> (&'static str, &'static str) {
        let is_local = (self.place.memory == "near") != self.one_in(5);
        match is_local {
            true => ("local", self.pick(&["near_flags[0]", "near_flags[1]"])),
            false => ("global", self.pick(&["flags[0]", "flags[0]", "flags[1]", "flags[g]"])),
        }
    }

    fn synchronise(&mut self, actor: &str, (space, flag): (&str, &str), purpose: Purpose) {
        let start = self.lines.len();
        let has_fence = self.rng.usize(..10) < if self.is_legacy { 9 } else { 4 };
        let atomic = self.atomic(space, flag, purpose, has_fence);
        let repetition = if self.one_in(6) { "for (uint spin = 0; spin < 3 + flags[9]; spin++) " } else { "" };
        self.lines.push(format!("if ({actor}) {repetition}{{ {atomic}; }}"));
        if has_fence && self.one_in(4) {
            self.barrier();
        } else if has_fence {
            let fence = self.fence(purpose);
            self.lines.push(format!("if ({actor}) {fence};"));
        }
        if self.one_in(6) {
            self.barrier();
        }
        if purpose == Purpose::Release {
            self.lines[start..].reverse();
        }
    }

    fn access(&mut self, actor: &str) {
        let Place { ty: (ty, bytes), .. } = self.place;
        let place = self.place.source();
        let statement = match self.rng.usize(..10) {
            0..4 if bytes > 4 => {
                format!("{ty} got = {place}; sum += got.x + got.y{}", if bytes > 8 { " + got.z + got.w" } else { "" })
            }
            0..4 => format!("sum += {place}"),
            4 | 5 => format!("{place} = ({ty})(0x55555555u)"),
            6..9 => format!("{place} = ({ty})((l + 7 * g + 31 * {}) % 251 * 0x01010101u)", self.lines.len()),
            _ => {
                let word = Place { ty: TYPES[2], skew: 0, ..self.place };
                let purpose = self.pick(&[Purpose::Acquire, Purpose::Release]);
                self.atomic(word.space(), &word.source(), purpose, true)
            }
        };
        self.lines.push(format!("if ({actor}) {{ {statement}; }}"));
    }

    fn atomic(&mut self, space: &str, word: &str, purpose: Purpose, prefers_relaxed: bool) -> String {
        let [value, expected] = [(); 2].map(|()| self.pick(&["0", "0x01010101u", "0x55555555u"]));
        if self.is_legacy {
            let call = self.pick(&["atomic_xchg(@, ", "atomic_xor(@, ", "atomic_cmpxchg(@, 0, "]);
            return format!("sum += {}{value})", call.replace('@', &format!("&{word}")));
        }
        let object = format!("({space} atomic_uint *)&{word}");
        let order = if prefers_relaxed && !self.one_in(4) { "relaxed" } else { self.order(purpose) };
        let scope = self.scope();
        let ending = |order| format!("memory_order_{order}, {scope})");
        let one_way = |allowed: &'static str| if matches!(order, "relaxed" | "seq_cst") { order } else { allowed };
        match (self.rng.usize(..6), purpose) {
            (0..3, Purpose::Acquire) => format!("sum += atomic_load_explicit({object}, {}", ending(one_way("acquire"))),
            (0..3, Purpose::Release) => {
                format!("atomic_store_explicit({object}, {value}, {}", ending(one_way("release")))
            }
            (3, _) => format!("sum += atomic_exchange_explicit({object}, {value}, {}", ending(order)),
            (4, _) => format!("sum += atomic_fetch_xor_explicit({object}, {value}, {}", ending(order)),
            _ => {
                let on_failure = if order == "release" || self.one_in(2) { "relaxed" } else { one_way("acquire") };
                let swap = format!(
                    "atomic_compare_exchange_strong_explicit({object}, &expected, {value}, memory_order_{order}"
                );
                format!("uint expected = {expected}; sum += {swap}, {}", ending(on_failure))
            }
        }
    }

    fn order(&mut self, purpose: Purpose) -> &'static str {
        let (right, wrong) = if purpose == Purpose::Release { ("release", "acquire") } else { ("acquire", "release") };
        self.pick(&[right, right, right, right, "acq_rel", "acq_rel", "seq_cst", "seq_cst", wrong, "relaxed"])
    }

    fn scope(&mut self) -> String {
        let scopes =
            ["device", "device", "device", "device", "device", "device", "work_group", "work_group", "sub_group"];
        format!("memory_scope_{}", self.pick(&scopes))
    }

    fn flags(&mut self) -> &'static str {
        const BOTH: &str = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";
        let right = if self.place.memory == "near" { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
        self.pick(&[right, right, right, BOTH, BOTH, "CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "0"])
    }

    fn fence(&mut self, purpose: Purpose) -> String {
        match self.is_legacy {
            true => format!("{}mem_fence({})", self.pick(&["", "", "", "", "read_", "write_"]), self.flags()),
            false => format!(
                "atomic_work_item_fence({}, memory_order_{}, {})",
                self.flags(),
                self.order(purpose),
                self.scope()
            ),
        }
    }

    fn barrier(&mut self) {
        let flags = self.flags();
        let line = match if self.is_legacy { 0 } else { self.rng.usize(..6) } {
            0 | 1 => format!("barrier({flags});"),
            2 | 3 => format!("work_group_barrier({flags}, {});", self.scope()),
            4 => format!("sub_group_barrier({flags}, {});", self.scope()),
            _ => format!("sub_group_barrier({flags});"),
        };
        self.lines.push(line);
    }
}
