//! Random kernels. They always end: loops count upwards to a small bound, and jumps backwards use up fuel.

use super::expression::{Expressions, INTEGERS, Spread};
use fastrand::Rng;

/// One for each of the counters `k0` to `k3`.
const MAX_LOOP_DEPTH: u32 = 4;

/// Even and odd sizes, with whole and partial wavefronts.
const LOCAL_SIZES: [[u32; 2]; 10] =
    [[64, 1], [1, 1], [37, 1], [100, 1], [256, 1], [16, 16], [8, 8], [5, 9], [3, 33], [32, 3]];

pub struct Kernel {
    pub seed: u64,
    /// The kernel `k_SEED` and its functions, one statement to a line.
    pub source: String,
    pub local: [u32; 2],
    pub groups: [u32; 2],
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

pub fn kernel(seed: u64) -> Kernel {
    let random = Expressions(Rng::with_seed(seed));
    let mut generator =
        Generator { random, seed, lines: Vec::new(), functions: 0, labels: 0, behind: Vec::new(), ahead: Vec::new() };
    for _ in 0..generator.roll(3) {
        generator.function();
    }
    generator.kernel();
    let (local, groups) = (generator.random.pick(&LOCAL_SIZES), generator.random.pick(&[[1, 1], [3, 1], [2, 2]]));
    Kernel { seed, source: generator.lines.join("\n") + "\n", local, groups }
}

impl Generator {
    fn roll(&mut self, sides: u32) -> u32 {
        self.random.0.u32(..sides)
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
        let spread = self.random.spread();
        self.random.condition(spread, 1)
    }

    fn function(&mut self) {
        let parameters = "uint x, uint n, uint *result, const global uint *in, global uint *mine";
        self.braces(format!("uint f_{}_{}({parameters})", self.seed, self.functions), |this| {
            this.line("VARIABLES;");
            this.stretch(2, Some("{ DIGEST(*result); return ui; }"));
            this.line("DIGEST(*result); return u0;");
        });
        self.functions += 1;
    }

    fn kernel(&mut self) {
        let parameters = "global uint *out, global uint *total, global uint *offers, const global uint *in, uint n";
        self.braces(format!("kernel void k_{}({parameters})", self.seed), |this| {
            this.line("local uint shared[256]; global uint *mine = out + 5 * ITEM; uint x = in[ITEM & 255] + ITEM;");
            this.line("VARIABLES;");
            if this.roll(3) == 0 {
                this.barriers();
            }
            this.stretch(4, Some("{ DIGEST(mine[4]); return; }"));
            this.line("DIGEST(mine[4]); atomic_add(total, ui);");
        });
    }

    /// Stretches with barriers between them, in a loop that the whole group runs alike.
    fn barriers(&mut self) {
        let bound = self.random.integer("uint", Spread::Uniform, 1);
        self.braces(format!("for (uint turn = 0; turn <= {bound} % 3; turn++)"), |this| {
            this.stretch(2, None);
            let (value, from) = (this.random.integer("uint", Spread::Varying, 1), this.random.below(256, 1));
            this.line(format!("ui += exchange(shared, offers, turn, {value}, {from});"));
            let (condition, jump) =
                (this.random.condition(Spread::Uniform, 0), this.random.pick(&["break", "continue"]));
            this.line(format!("if {condition} {jump};"));
            this.stretch(1, None);
        });
    }

    /// Statements with no barrier, among which `goto` may jump anywhere.
    fn stretch(&mut self, room: u32, exit: Option<&'static str>) {
        let first = self.labels;
        self.labels += self.random.pick(&[0, 0, 1, 2, 3]);
        (self.behind, self.ahead) = (Vec::new(), (first..self.labels).collect());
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
        let (counter, bound) = (format!("k{}", nest.loops), self.random.below(5, 1));
        let body = |this: &mut Self| this.block(Nest { loops: nest.loops + 1, breakable: true, ..nest });
        match self.roll(5) {
            4 => self.walk(&counter, nest),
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

    /// A loop that only loads, which lanes finish one at a time.
    fn walk(&mut self, counter: &str, nest: Nest) {
        let (start, (_, variable)) = (self.random.below(9, 0), self.random.pick(&INTEGERS));
        self.braces(format!("for ({counter} = {start}; {counter} < x % 13; {counter}++)"), |this| {
            let index = this.random.pick(&["g[{}]", "in[in[{}] % 256]", "(in + n % 7)[(ulong){} * 3]"]);
            this.line(format!("{variable} ^= {};", index.replace("{}", counter)));
            this.jump(Nest { loops: nest.loops + 1, breakable: true, ..nest });
        });
    }

    fn switch(&mut self, nest: Nest) {
        let mut cases = ["case 0:", "case 1:", "case 2: case 5:", "case 3:", "default:"];
        self.random.0.shuffle(&mut cases);
        let (value, count) = (self.random.below(6, 1), 2 + self.roll(3) as usize);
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
        let Some(jump) = self.random.0.choice(jumps.collect::<Vec<_>>()) else { return self.assignment() };
        // Leaving is made rarer, so that the code after it still runs.
        let second =
            if Some(jump.as_str()) == nest.exit { self.random.condition(Spread::Varying, 0) } else { "1".into() };
        let condition = self.condition();
        self.line(format!("if ({condition} && {second}) {{ {jump} }}"));
    }

    fn assignment(&mut self) {
        let condition = self.condition();
        let (ty, variable) = self.random.pick(&INTEGERS);
        let random = &mut self.random;
        let text = match random.0.u8(..14) {
            0 | 1 => format!("u{} += {};", random.0.u8(..2), random.integer("uint", Spread::Doubtful, 1)),
            2 | 3 => format!("{} ^= {};", random.element(1), random.integer("uint", Spread::Varying, 2)),
            4 => format!("f = TAME(float, {});", random.float("float", 2)),
            5 => format!("d = TAME(double, {});", random.float("double", 2)),
            6 => format!("{} += {};", random.pick(&["v", "v.zwxy"]), random.vector(2)),
            7 => format!("w.{} ^= convert_uchar4({});", random.pick(&["lo", "even", "s7250"]), random.vector(1)),
            8 => format!("p = {condition} ? {} : b + {};", random.pick(&["a", "a + 4", "p"]), random.below(5, 0)),
            9 => format!("g = {condition} ? {} : in + {};", random.pick(&["in", "g"]), random.below(128, 0)),
            10 | 11 if self.functions > 0 => {
                let (x, function) = (random.integer("uint", Spread::Varying, 1), random.0.u32(..self.functions));
                let (n, result) = (random.pick(&["n", "u1", "k0"]), random.pick(&["p", "&b[3]", "&u1"]));
                format!("ui ^= f_{}_{function}({x}, {n}, {result}, in, mine);", self.seed)
            }
            _ => format!("{variable} ^= {};", random.integer(ty, Spread::Varying, 3)),
        };
        self.line(text);
    }
}
