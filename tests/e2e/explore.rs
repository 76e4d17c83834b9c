//! `explore` reports what other schedules change, and tells wrong results from harmless differences.

use crate::schedules::with_launch;
use crate::support::{Outcome, Sandbox, check_all};

const PRELUDE: &str = "typedef struct { int key; float value; } Item;
void add(volatile global int *sum, float term) {
    for (int old = *sum, seen; (seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + term))) != old;) old = seen;
}
void add_locally(volatile local int *sum, float term) {
    for (int old = 0, seen; (seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + term))) != old;) old = seen;
}
kernel void k(global int *count, global int *ints, global float *floats, global Item *items) {
    int i = get_global_id(0), group = get_group_id(0);
    local int shared;
    if (get_local_id(0) == 0) shared = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
";

/// Records a kernel that ends with these statements, and explores its trace.
fn explore(body: &str, options: &[&str]) -> Outcome {
    let keys =
        "global = 1024\nlocal = 256\nargs.count = { count = 1, fill = 0 }\nargs.ints = { count = 1024, fill = 0 }
args.floats = { count = 1024, fill = 0 }\nargs.items = { count = 1024 }";
    let sandbox = with_launch(&format!("{PRELUDE}{body}\n}}"), keys);
    sandbox.wavegrind(&["launch", "--trace", "k.trace", "k.toml"]).exits(0);
    sandbox.reported("explore", &[options, &["k.trace"]].concat())
}

fn verdicts(outcome: &Outcome) -> Vec<String> {
    let verdict = |finding: &serde_json::Value| {
        ["severity", "kind", "cause"].map(|field| finding[field].as_str().unwrap_or("-")).join(" ")
    };
    let mut verdicts = Vec::from_iter(outcome.findings().iter().map(verdict));
    verdicts.dedup();
    verdicts
}

const WRONG: &str = "error order-dependence wrong-result";
const ROUNDING: &str = "warning order-dependence rounding";
const ITEM_ORDER: &str = "warning order-dependence item-order";

#[test]
fn each_difference_gets_its_verdict() {
    let cases: [(&str, &[&str]); 15] = [
        ("atomic_add(count, i); atomic_max(ints, i); floats[i] = sqrt((float)i);", &[]),
        ("add((global int *)floats, 1.0f / (i + 1));", &[ROUNDING]),
        ("add(ints, sin((float)i));", &[ROUNDING]),
        (
            "add_locally(&shared, sin((float)i)); barrier(CLK_LOCAL_MEM_FENCE);
             if (i % 256 == 0) floats[group] = as_float(shared) / 3;",
            &[ROUNDING],
        ),
        ("if (i % 3) ints[atomic_inc(count)] = i;", &[ITEM_ORDER]),
        ("items[atomic_inc(count)] = (Item){i, i * 0.5f};", &[ITEM_ORDER]),
        ("ints[256 * group + atomic_inc(&shared)] = i;", &[ITEM_ORDER]),
        (
            "if (i < 300) { int at = ints[i] = atomic_add(count, 1 + i % 3);
             for (int k = 0; k <= i % 3; k++) floats[at + k] = i; }",
            &[ITEM_ORDER],
        ),
        ("atomic_xchg(count, 1000000000 + i);", &[WRONG]),
        ("atomic_xchg(floats, 1000.0f + i);", &[WRONG]),
        ("atomic_cmpxchg(count, 0, i + 1);", &[WRONG]),
        ("int at = atomic_inc(count); if (at < 500) ints[at] = i;", &[WRONG]),
        ("ints[i] = atomic_add(count, i);", &[WRONG]),
        ("int at = atomic_inc(count); floats[at] = i; ints[i] = at * i;", &[WRONG]),
        ("if (atomic_inc(count) == 0) floats[1 + 2000 * group] = 0;", &["error out-of-bounds past-end"]),
    ];
    check_all(&cases, |&(body, expected)| {
        let outcome = explore(body, &["--runs", "3"]);
        let status = i32::from(expected.iter().any(|verdict| verdict.starts_with("error")));
        match verdicts(&outcome) == expected && outcome.status == status {
            true => Ok(()),
            false => Err(format!("{body}\nexpected {expected:?}\n{}", outcome.stderr)),
        }
    });
}

#[test]
fn a_finding_has_the_element_both_values_and_the_way_to_reproduce_it() {
    let outcome = explore("if (i % 256 == 0) atomic_xchg(&floats[5], group + 0.5f);", &[])
        .exits(1)
        .says("`floats[5]`, of type `float`, is 3.5 under `reference` and 0.5 under `reverse`")
        .says("wavegrind replay --schedule reverse k.trace");
    assert_eq!(outcome.findings()[0]["kernel"], "k");
    assert_eq!(outcome.findings()[0]["locations"][0]["line"], PRELUDE.lines().count() + 1);
    explore("add(ints, sin((float)i));", &["--fail-on", "warning"]).exits(1).says("differs only by rounding");
}

#[test]
fn a_hang_under_another_schedule_fails() {
    let source = "kernel void k(global int *turn) {
        if (get_local_id(0) != 0) return;
        while (atomic_or(turn, 0) != get_group_id(0)) {}
        atomic_inc(turn);
    }";
    let sandbox = with_launch(source, "global = 256000\nlocal = 256\nargs.turn = { count = 1, fill = 0 }");
    sandbox.reported("launch", &["--trace", "k.trace", "--checks", "none", "k.toml"]).passes();
    let outcome = sandbox.reported("explore", &["k.trace"]).exits(1).says("--schedule reverse");
    assert_eq!(verdicts(&outcome), ["error hang start-order"]);
}

#[test]
fn a_programs_launches_are_explored_and_a_harmless_difference_does_not_spread() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/orders.c", &[]);
    let appended = sandbox.reported("explore", &["--", &program, "append"]).exits(0).says("explored 2 launches");
    assert_eq!(verdicts(&appended), [ITEM_ORDER]);
    let last = sandbox.reported("explore", &["--", &program, "last"]).exits(1);
    let last = last.says(&format!("wavegrind run --schedule reverse -- '{program}' last"));
    assert!(last.findings()[0]["locations"][0]["file"].as_str().unwrap().ends_with("orders.cl"));

    sandbox.wavegrind(&["explore", "--write-suppressions", "known.toml", "--", &program, "last"]).exits(1);
    sandbox.reported("explore", &["--suppressions", "known.toml", "--", &program, "last"]).passes();
    sandbox.wavegrind(&["explore", "--report", &program, "--", &program, "last"]).exits(125);
}

#[test]
fn a_programs_commands_are_explored() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/orders.c", &[]);
    let explore = |scene| sandbox.reported("explore", &["--checks", "hang", "--", &program, scene]);
    explore("ordered").passes().says("in 1 more run");
    explore("unrepeatable").passes().says("vary even under one schedule");
    let unordered = explore("unordered").exits(1).says("`data[0]`, of type `int`, is 9 under `reference` and 7 under");
    assert_eq!(verdicts(&unordered), ["error order-dependence command-order"]);
}
