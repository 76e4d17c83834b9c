//! Random kernels. They always end: loops count upwards to a small bound, and jumps backwards use up fuel.

use super::expression::{Expressions, Uniformity};
use super::types::UINT;
use fastrand::Rng;

/// One for each of the counters `k0` to `k3`.
const MAX_LOOP_DEPTH: u32 = 4;

const PROBES: u32 = 16;

/// Ways to give each work-item its own number below `ITEMS`.
const PLACES: [&str; 6] = [
    "ITEM",
    "get_global_id(1) * get_global_size(0) + get_global_id(0)",
    "get_global_id(0) * get_global_size(1) + get_global_id(1)",
    "ITEMS - 1 - ITEM",
    "GROUP_ID * GROUP_ITEMS + LOCAL_ID",
    "(ITEM * 257 + n % 100) % ITEMS",
];

/// Even and odd sizes, with whole and partial wavefronts.
const LOCAL_SIZES: [[u32; 2]; 10] =
    [[64, 1], [1, 1], [37, 1], [100, 1], [256, 1], [16, 16], [8, 8], [5, 9], [3, 33], [32, 3]];

pub struct Kernel {
    pub seed: u64,
    /// The kernel `k_SEED` and its functions, one statement to a line.
    pub source: String,
    pub local: [u32; 2],
    pub global: [u32; 2],
    /// The argument `n`.
    pub narrow_argument: u32,
    /// The arguments `wide` and `same`.
    pub wide_argument: u64,
    /// Whether work-items exchange values through local memory, in a loop with barriers.
    pub exchanges: bool,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Nest {
    /// How many more levels of statements may open.
    room: u32,
    loops: u32,
    breakable: bool,
    /// The statement that leaves the function, unless a barrier follows.
    exit: Option<&'static str>,
}

struct Generator {
    random: Expressions,
    seed: u64,
    lines: Vec<String>,
    /// How many functions may be called.
    functions: u32,
    labels: u32,
    /// The labels of the current stretch between barriers.
    behind: Vec<u32>,
    ahead: Vec<u32>,
}

impl Kernel {
    pub fn new(seed: u64) -> Self {
        let random = Expressions { rng: Rng::with_seed(seed), vectors: Vec::new() };
        let mut generator = Generator {
            random,
            seed,
            lines: Vec::new(),
            functions: 0,
            labels: 0,
            behind: Vec::new(),
            ahead: Vec::new(),
        };
        for _ in 0..generator.random.pick(&[0, 0, 1, 2]) {
            generator.function();
        }
        let exchanges = generator.roll(3) == 0;
        generator.kernel(exchanges);

        let mut random = generator.random;
        let local = random.pick(&LOCAL_SIZES);
        let groups = random.pick(&[[1, 1], [3, 1], [2, 2]]);
        Self {
            seed,
            source: generator.lines.join("\n") + "\n",
            local,
            global: [local[0] * groups[0], local[1] * groups[1]],
            narrow_argument: random.rng.u32(..),
            wide_argument: if random.rng.bool() { random.near_an_edge() } else { random.rng.u64(..) },
            exchanges,
        }
    }
}

impl Generator {
    fn roll(&mut self, sides: u32) -> u32 {
        self.random.rng.u32(..sides)
    }

    fn line(&mut self, text: impl Into<String>) {
        self.lines.push(text.into());
    }

    fn braces(&mut self, head: String, body: impl FnOnce(&mut Self)) {
        self.line(head + " {");
        let first = self.lines.len();
        body(self);
        self.lines[first..].iter_mut().for_each(|line| line.insert_str(0, "    "));
        self.line("}");
    }

    fn condition(&mut self) -> String {
        let uniformity = self.random.uniformity();
        self.random.condition(uniformity, 1)
    }

    fn function(&mut self) {
        self.braces(format!("ulong f_{}_{}(FUNCTION_PARAMETERS)", self.seed, self.functions), |this| {
            this.variables();
            this.stretch(2, Some("{ MIX_SCALARS; return h; }"));
            this.mix_variables();
            this.line("*result ^= u0; return h;");
        });
        self.functions += 1;
    }

    fn kernel(&mut self, exchanges: bool) {
        self.braces(format!("kernel void k_{}(KERNEL_PARAMETERS)", self.seed), |this| {
            let x = this.random.pick(&["in[ITEM & 255] + ITEM", "in[ITEM & 255] + ITEM", "ITEM", "n + LOCAL_ID"]);
            let place = this.random.pick(&PLACES);
            this.line(format!("KERNEL_START; uint x = {x}; size_t place = {place};"));
            this.variables();
            this.probes();
            if exchanges {
                this.barriers();
            }
            this.stretch(4, Some("{ MIX_SCALARS; STORE_HASH; return; }"));
            this.mix_variables();
            this.line("KERNEL_END;");
        });
    }

    fn variables(&mut self) {
        self.line("VARIABLES;");
        self.random.vectors = Vec::from(["v", "w"].map(|name| (name, self.random.vector_type())));
        for (name, ty) in self.random.vectors.clone() {
            let components = Vec::from_iter((0..ty.width).map(|index| match index % 4 {
                0 => format!("ul >> {index}"),
                1 => format!("x + {index}"),
                2 => "wide".into(),
                _ => "-ul".into(),
            }));
            self.line(format!("{ty} {name} = ({ty})({});", components.join(", ")));
        }
    }

    /// Values that every work-item computes and that go straight into the hash, so no branch or operator hides a fault.
    fn probes(&mut self) {
        for _ in 0..PROBES {
            let ty = self.random.integer_type();
            let value = match self.roll(3) {
                0 => self.random.integer(ty, Uniformity::Varying, 2),
                _ => self.random.load(0),
            };
            self.line(format!("MIX({value});"));
        }
    }

    /// Makes the hash depend on every variable.
    fn mix_variables(&mut self) {
        self.line("MIX_SCALARS; MIX_MEMORY;");
        for (name, ty) in self.random.vectors.clone() {
            self.line(Vec::from_iter((0..ty.width).map(|index| format!("MIX({name}.s{index:x});"))).join(" "));
        }
    }

    /// Stretches with barriers between them, in a loop that the whole group runs alike.
    fn barriers(&mut self) {
        let bound = self.random.integer(UINT, Uniformity::Uniform, 1);
        self.braces(format!("for (uint turn = 0; turn <= {bound} % 3; turn++)"), |this| {
            this.stretch(2, None);
            let value = this.random.integer(UINT, Uniformity::Varying, 1);
            let from = this.random.below(256, 1);
            this.line(format!("ui += exchange(shared, offers, turn, {value}, {from});"));
            let condition = this.random.condition(Uniformity::Uniform, 0);
            let jump = this.random.pick(&["break", "continue"]);
            this.line(format!("if {condition} {jump};"));
            this.stretch(1, None);
        });
    }

    /// Statements with no barrier, among which `goto` may jump anywhere.
    fn stretch(&mut self, room: u32, exit: Option<&'static str>) {
        let first = self.labels;
        self.labels += self.random.pick(&[0, 0, 1, 2, 3]);
        self.behind.clear();
        self.ahead = (first..self.labels).collect();
        for _ in 0..room {
            self.statement(Nest { room, loops: 0, breakable: false, exit });
        }
        while !self.ahead.is_empty() {
            self.label();
        }
    }

    fn label(&mut self) {
        if let Some(label) = self.ahead.pop() {
            self.line(format!("label{label}:;"));
            self.behind.push(label);
        }
    }

    fn block(&mut self, nest: Nest) {
        for _ in 0..=self.roll(3) {
            self.statement(Nest { room: nest.room - 1, ..nest });
        }
    }

    fn statement(&mut self, nest: Nest) {
        if self.roll(10) == 0 {
            self.label();
        }
        match self.roll(if nest.room == 0 { 6 } else { 12 }) {
            0..=3 => self.assignment(),
            4 | 5 => self.jump(nest),
            6..=8 if nest.loops < MAX_LOOP_DEPTH => self.repetition(nest),
            9 => self.switch(nest),
            _ => {
                let condition = self.condition();
                self.braces(format!("if {condition}"), |this| this.block(nest));
                if self.roll(2) == 0 {
                    self.braces("else".into(), |this| this.block(nest));
                }
            }
        }
    }

    fn repetition(&mut self, nest: Nest) {
        let counter = format!("k{}", nest.loops);
        let bound = self.random.below(5, 1);
        let body = |this: &mut Self| this.block(Nest { loops: nest.loops + 1, breakable: true, ..nest });
        match self.roll(7) {
            6 => self.stride(nest),
            4 => self.walk(&counter, nest),
            // A constant count lets the loop be unrolled.
            5 => self.braces(format!("for ({counter} = 0; {counter} < 3; {counter}++)"), body),
            0 => {
                self.line(format!("{counter} = 0;"));
                self.braces("do".into(), body);
                self.line(format!("while (++{counter} < {bound});"));
            }
            1 => {
                let condition = self.condition();
                self.braces(format!("for ({counter} = 0; {counter}++ < 4 && {condition};)"), body);
            }
            _ => self.braces(format!("for ({counter} = 0; {counter} <= {bound}; {counter}++)"), body),
        }
    }

    /// A loop whose counter starts at the work-item's number, and moves by a uniform step. It holds no label, since a
    /// jump into it would leave the counter unset.
    fn stride(&mut self, nest: Nest) {
        let (ty, start) = self.random.pick(&[("int", "0"), ("uint", "n"), ("uint", "wide"), ("ulong", "wide")]);
        let step = self.random.pick(&["GROUP_ITEMS + 30", "64", "n % 9 + 50"]);
        let index = format!("at - ({ty}){start}");
        self.braces(format!("for ({ty} at = {start} + LOCAL_ID; {index} < 256; at += {step})"), |this| {
            this.line(format!("MIX(in[{index}]);"));
            this.assignment();
            this.jump(Nest { loops: nest.loops + 1, breakable: true, ..nest });
        });
    }

    /// A loop that only loads and computes, which lanes finish one at a time. A few lanes may go on for long.
    fn walk(&mut self, counter: &str, nest: Nest) {
        let start = self.random.below(9, 0);
        let end = if nest.loops == 0 && self.roll(2) == 0 { "(x % 29 ? x % 5 : x % 700)" } else { "x % 13" };
        let ty = self.random.integer_type();
        self.braces(format!("for ({counter} = {start}; {counter} < {end}; {counter}++)"), |this| {
            let loads = [
                "g[# % 64]",
                "in[in[# & 255] % 256]",
                "(in + n % 7)[(ulong)# / 3]",
                "in[(wide + #) % 251]",
                "row[# & 7]",
            ];
            let load = this.random.pick(&loads).replace('#', counter);
            let depth = this.roll(3);
            let value = this.random.integer(ty, Uniformity::Varying, depth);
            this.line(format!("{} ^= {load} + (ulong){value};", ty.variable()));
            this.jump(Nest { loops: nest.loops + 1, breakable: true, ..nest });
        });
    }

    fn switch(&mut self, nest: Nest) {
        let mut cases =
            ["case FIRST:", "case FIRST + 1:", "case FIRST + 2: case FIRST + 5:", "case FIRST + 3:", "default:"];
        self.random.rng.shuffle(&mut cases);
        let first = self.random.pick(&["0", "0", "-3", "0x7ffffffeu", "0xfffffffeL", "-0x100000002L"]);
        let cases = cases.map(|case| case.replace("FIRST", first));
        let value = format!("{first} + (int)({})", self.random.below(6, 1));
        let count = 2 + self.roll(3) as usize;
        self.braces(format!("switch ({value})"), |this| {
            for case in &cases[..count] {
                this.line(format!("{case};"));
                this.statement(Nest { room: nest.room - 1, breakable: true, ..nest });
                if this.roll(2) == 0 {
                    this.line("break;");
                }
            }
        });
    }

    fn jump(&mut self, nest: Nest) {
        let forwards = self.ahead.iter().map(|label| format!("goto label{label};"));
        let backwards = self.behind.iter().map(|label| format!("if (fuel) {{ fuel--; goto label{label}; }}"));
        let others = [nest.breakable.then_some("break;"), (nest.loops > 0).then_some("continue;"), nest.exit];
        let jumps = forwards.chain(backwards).chain(others.into_iter().flatten().map(String::from));
        let Some(jump) = self.random.rng.choice(jumps.collect::<Vec<_>>()) else { return self.assignment() };
        // Leaving is made rarer, so that the code after it still runs.
        let second =
            if Some(jump.as_str()) == nest.exit { self.random.condition(Uniformity::Varying, 0) } else { "1".into() };
        let condition = self.condition();
        self.line(format!("if ({condition} && {second}) {{ {jump} }}"));
    }

    fn assignment(&mut self) {
        let text = if self.functions > 0 && self.roll(7) == 0 { self.call() } else { self.random.assignment() };
        self.line(text);
    }

    fn call(&mut self) -> String {
        let function = self.roll(self.functions);
        let x = self.random.integer(UINT, Uniformity::Varying, 1);
        let n = self.random.pick(&["n", "u1", "k0"]);
        let result = self.random.pick(&["p", "&b[3]", "&u1"]);
        format!("h ^= f_{}_{function}({x}, {n}, {result}, FUNCTION_ARGUMENTS);", self.seed)
    }
}
