//! Seeded kernels that update a matrix in place behind guards, and use a local array alike or nearly so.

use crate::{buffer, compile, run, seeds};
use fastrand::Rng;
use std::sync::Arc;
use wavegrind_engine::{Argument, Grid, Launch, Program, Shortcut, Shortcuts};
use wavegrind_findings::Checks;

const SIDE: u64 = 48;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Most keep the stores off row and column `k`.
fn guard(rng: &mut Rng, id: &str) -> String {
    let tests = ["@ > k", "k < @", "!(@ <= k)", "@ < k", "@ != k", "(uint)@ > k + 1", "@ > k && @ < 40", "@ >= k", "1"];
    format!("({})", pick(rng, &tests).replace('@', id))
}

fn source(rng: &mut Rng) -> String {
    let row = guard(rng, "i");
    let column = guard(rng, "j");
    let own = pick(rng, &["i * n + j", "i * n + j", "j * n + i", "(i + 1) * n + j", "i * n + (2 * k - j + n)"]);
    let loads = ["i * n + k", "k * n + j", "k * n + k", "j * n + k", "i * n + k + 1", "(k - 1) * n + j + 1", own];
    let [first, second] = [(); 2].map(|()| pick(rng, &loads));
    let stored = pick(rng, &["1", "1", "1", "l != 5", "i != 47", "a[8000] == 0 || get_group_id(1) < 3"]);
    let loaded = pick(rng, &["l", "l ^ 1", "63 - l % 64", "l + 1", "l + i / 47 * 3"]);
    format!(
        "kernel void k(global int *a, int n, int k) {{
            local int near[200];
            int i = get_global_id(1), j = get_global_id(0), l = get_local_id(1) * get_local_size(0) + get_local_id(0);
            if ({stored}) near[l] = l;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (near[{loaded}] > 500) return;
            if ({row} && {column}) {{
                int x = a[{first}];
                int y = a[{second}];
                a[{own}] = x + y + i * n + j;
            }}
        }}"
    )
}

#[test]
fn no_short_cut_changes_a_finding() {
    let seeds = seeds(150);
    let mut clean = 0;
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let source = source(&mut rng);
        let module = compile(&source, "", 64);
        let local = [[16, 8, 1], [8, 8, 1], [48, 2, 1]][rng.usize(..3)];
        let grid = Grid { dimensions: 2, offset: [rng.u64(..2), 0, 0], global: [SIDE, SIDE, 1], local };
        let numbers = [SIDE as u32 + rng.u32(1..4), rng.u32(1..40)];
        let find = |shortcuts| {
            let program = Program::new(Arc::clone(&module), shortcuts).unwrap();
            let scalars = numbers.map(|number| Argument::Bytes(number.to_le_bytes().into()));
            let arguments = [Argument::Buffer(buffer(1 << 32), 0)].into_iter().chain(scalars).collect();
            run(&program, Checks::ALL, 1, &Launch { kernel: 0, grid, arguments, indirect: Vec::new() })
        };
        let expected = find(Shortcuts::only(Shortcut::KnownRace));
        assert_eq!(find(Shortcuts::ALL), expected, "seed {seed}, {numbers:?}, {grid:?}:\n{source}");
        clean += usize::from(expected.is_empty());
    }
    let count = seeds.count();
    assert!((count / 20..count * 4 / 5).contains(&clean), "{clean} of {count} are clean");
}
