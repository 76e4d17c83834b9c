//! Random 64-bit subscripts must reach the element that the same arithmetic gives here, in every address space.

use crate::support::{DEVICES, Sandbox, check_all};
use fastrand::Rng;

const ITEMS: u64 = 70;
const LENGTH: u64 = 24;
const SUBSCRIPTS_PER_KERNEL: usize = 12;

/// Numbers about which narrower arithmetic wraps.
const EDGES: [u64; 8] = [0, 1 << 30, 1 << 31, 1 << 32, 3_000_000_000, 1 << 38, 1 << 40, 1 << 63];

/// An expression of type `ulong`, with its value for each work-item.
struct Term {
    text: String,
    values: Vec<u64>,
}

impl Term {
    fn leaf(text: impl Into<String>, value: impl Fn(u64) -> u64) -> Self {
        Self { text: text.into(), values: (0..ITEMS).map(value).collect() }
    }

    /// `#` in the pattern stands for this term.
    fn map(self, pattern: &str, function: impl Fn(u64) -> u64) -> Self {
        let text = format!("((ulong)({}))", pattern.replace('#', &self.text));
        Self { text, values: self.values.into_iter().map(function).collect() }
    }

    /// `@` stands for the other.
    fn join(self, other: Self, pattern: &str, function: fn(u64, u64) -> u64) -> Self {
        let text = format!("((ulong)({}))", pattern.replace('#', &self.text).replace('@', &other.text));
        Self { text, values: self.values.into_iter().zip(other.values).map(|(a, b)| function(a, b)).collect() }
    }
}

fn near_an_edge(rng: &mut Rng) -> u64 {
    rng.choice(EDGES).unwrap().wrapping_add_signed(rng.i64(-40..40))
}

fn term(rng: &mut Rng, seed: u64, depth: u32) -> Term {
    if depth == 0 {
        let constant = near_an_edge(rng);
        return match rng.u8(..5) {
            0 => Term::leaf(format!("{constant}ul"), |_| constant),
            1 => Term::leaf("seed", |_| seed),
            2 => Term::leaf("loaded", |item| item * 3),
            _ => Term::leaf("item", |item| item),
        };
    }
    let a = term(rng, seed, depth - 1);
    let b = term(rng, seed, depth / 2);
    let small = rng.u64(1..40);
    let count = rng.u32(..64);
    match rng.u8(..16) {
        0..3 => a.join(b, "# + @", u64::wrapping_add),
        3 => a.join(b, "# - @", u64::wrapping_sub),
        4 => a.join(b, "# * @", u64::wrapping_mul),
        5 => a.join(b, "(uint)# + (uint)@", |a, b| a.wrapping_add(b) as u32 as u64),
        6 => a.join(b, "(int)((uint)# - (uint)@)", |a, b| a.wrapping_sub(b) as i32 as u64),
        7 => a.join(b, "# < @", |a, b| (a < b).into()),
        8 => a.map(&format!("# / {small}"), |a| a / small),
        9 => a.map(&format!("(long)# / {small}"), |a| (a as i64 / small as i64) as u64),
        10 => a.map(&format!("(long)# % {small}"), |a| (a as i64 % small as i64) as u64),
        11 => a.map(&format!("# << {count}"), |a| a << count),
        12 => a.map(&format!("(long)# >> {count}"), |a| (a as i64 >> count) as u64),
        13 => a.map(&format!("# >> {count}"), |a| a >> count),
        14 => a.map(&format!("# & {small}"), |a| a & small),
        _ => a.map("(short)#", |a| a as i16 as u64),
    }
}

/// A subscript that is in bounds for one work-item at least. A remainder brings it there, or else a subtraction.
fn subscript(rng: &mut Rng, seed: u64) -> Term {
    let depths = [rng.u32(..4), rng.u32(..3)];
    let sum = term(rng, seed, depths[0]).join(term(rng, seed, depths[1]), "# + @", u64::wrapping_add);
    let divisor = rng.u64(1..=LENGTH);
    let excess = sum.values[rng.usize(..ITEMS as usize)].wrapping_sub(divisor - 1);
    match rng.bool() {
        true => sum.map(&format!("# % {divisor}"), |sum| sum % divisor),
        false => sum.map(&format!("# - {excess}ul"), |sum| sum.wrapping_sub(excess)),
    }
}

/// A kernel and its launch file. Element `n` of each array holds `n + 1`.
fn files(number: u64) -> [String; 2] {
    let mut rng = Rng::with_seed(number);
    let seed = near_an_edge(&mut rng);
    let mut source = format!(
        "kernel void k(global int *out, global int *in, ulong seed) {{
            local int shared[{LENGTH}];
            int own[{LENGTH}];
            ulong item = get_local_id(0), loaded = item * in[2];
            for (int k = 0; k < {LENGTH}; k++) own[k] = k + 1;
            if (item < {LENGTH}) shared[item] = item + 1;
            barrier(CLK_LOCAL_MEM_FENCE);\n"
    );
    let mut expected = Vec::new();
    for row in 0..SUBSCRIPTS_PER_KERNEL {
        let Term { text, values } = subscript(&mut rng, seed);
        source += &format!(
            "if ({text} < {LENGTH}) out[{row} * {ITEMS} + item] =
                in[{text}] + 100 * shared[{text}] + 10000 * own[{text}];\n"
        );
        expected.extend(values.into_iter().map(|index| if index < LENGTH { (index + 1) * 10101 } else { 0 }));
    }
    let launch = format!(
        "version = 1\nsource = 'k.cl'\nglobal = {ITEMS}\nlocal = {ITEMS}\n[args]\nseed = '{seed}'
        in = {{ count = {LENGTH}, range.start = 1 }}
        out = {{ count = {}, fill = 0, expect = {expected:?} }}",
        expected.len()
    );
    [source + "}", launch]
}

#[test]
fn wide_subscripts_reach_the_right_element() {
    check_all(&super::seeds().collect::<Vec<_>>(), |&number| {
        let [source, launch] = files(number);
        let sandbox = Sandbox::new();
        sandbox.write("k.cl", &source).write("k.toml", launch);
        let outcome = sandbox.wavegrind(&["launch", "k.toml", "--device", DEVICES[number as usize % 2]]);
        if outcome.status == 0 { Ok(()) } else { Err(format!("seed {number}: {}\n{source}", outcome.stderr)) }
    });
}
