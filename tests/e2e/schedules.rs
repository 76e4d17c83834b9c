//! `--schedule` and `--lockstep`, and the causes of hangs.

use crate::support::{Outcome, Sandbox, WAVEGRIND, check_all};
use serde_json::json;

/// A sandbox with the launch file `k.toml`, which has these keys.
pub fn with_launch(source: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source).write("k.toml", format!("version = 1\nsource = 'k.cl'\n{keys}"));
    sandbox
}

fn launch(sandbox: &Sandbox, options: &[&str]) -> Outcome {
    sandbox.reported("launch", &[options, &["k.toml"]].concat())
}

/// Each wavefront takes a ticket on each side of a barrier, and prints it.
fn tickets() -> Sandbox {
    let source = r#"kernel void k(global int *next) {
        for (int round = 0; round < 2; round++) {
            if (get_local_id(0) % 64 == 0) {
                int ticket = atomic_inc(next);
                printf("%d:%d.%d ", ticket, (int)get_group_id(0), (int)get_local_id(0) / 64);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }"#;
    with_launch(source, "global = 512\nlocal = 256\nargs.next = { count = 1, fill = 0 }")
}

fn turns(outcome: Outcome) -> Vec<String> {
    outcome.passes().stdout.split_whitespace().filter_map(|word| Some(word.split_once(':')?.1.to_owned())).collect()
}

#[test]
fn a_schedule_orders_groups_and_their_wavefronts_after_each_barrier() {
    let sandbox = tickets();
    let reference = turns(launch(&sandbox, &["--threads", "1"]));
    assert_eq!(reference.join(" "), "0.0 0.1 0.2 0.3 0.0 0.1 0.2 0.3 1.0 1.1 1.2 1.3 1.0 1.1 1.2 1.3");
    let reverse = launch(&sandbox, &["--schedule", "reverse"]).says("the schedule is reverse");
    assert_eq!(reverse.report["schedules"], json!(["reverse"]));
    assert!(turns(reverse).iter().eq(reference.iter().rev()));

    let random = turns(launch(&sandbox, &["--schedule", "random:1"]));
    assert_ne!(random[..4], random[4..8]);
    assert_ne!(random, turns(launch(&sandbox, &["--schedule", "random:2"])));
    assert_eq!(random, turns(launch(&sandbox, &["--schedule", "random:1", "--threads", "4"])));
}

#[test]
fn plain_random_says_its_seed_and_a_trace_keeps_it() {
    let sandbox = tickets();
    let recorded = launch(&sandbox, &["--schedule", "random", "--lockstep", "32", "--trace", "k.trace"]);
    let schedule = recorded.report["schedules"][0].as_str().unwrap().to_owned();
    let replayed = sandbox.reported("replay", &["k.trace"]).says("all gave the recorded bytes").says(&schedule);
    assert_eq!(replayed.report["lockstep"], 32);
    let order = turns(recorded);
    assert_eq!(order, turns(replayed));
    assert_eq!(order, turns(launch(&sandbox, &["--schedule", &schedule])));
    sandbox.wavegrind(&["diff", "--against", "emu:gfx906", "k.trace"]).exits(0);
    let overridden = sandbox.reported("replay", &["k.trace", "--schedule", "reference", "--lockstep", "1"]);
    assert!(overridden.report["lockstep"].is_null());
    assert_eq!(turns(overridden)[..2], ["0.0", "0.1"]);
}

#[test]
fn the_debugger_and_queries_follow_the_recorded_schedule() {
    let source = "kernel void k(global int *next, global int *out) {
        int ticket = 100 + atomic_inc(next);
        out[get_global_id(0)] = ticket;
    }";
    let keys = "global = 4\nlocal = 1\nargs.next = { count = 1, fill = 0 }\nargs.out = { count = 4, fill = 0 }";
    let sandbox = with_launch(source, keys);
    launch(&sandbox, &["--schedule", "reverse", "--trace", "k.trace"]).passes();
    let mut arguments = vec!["debug", "--batch", "k.trace", "--ex", "break 3"];
    arguments.extend(["--ex", "continue", "--ex", "print ticket * 10 + get_group_id(0)"].repeat(2));
    let shown = sandbox.wavegrind(&arguments).exits(0).stdout;
    assert!(shown.contains("1003") && shown.contains("1012"), "{shown}");
    let history =
        sandbox.wavegrind(&["trace", "history", "k.trace", "--buffer", "out", "--element", "0"]).exits(0).stdout;
    assert!(history.contains("103"), "{history}");
}

#[test]
fn a_findings_example_is_the_first_in_the_schedule() {
    let source = "kernel void k(global int *out) { out[1 + get_global_id(0)] = 0; }";
    let sandbox = with_launch(source, "global = 512\nlocal = 128\nargs.out = { count = 1, fill = 0 }");
    for (schedule, item) in [("reference", 0), ("reverse", 448)] {
        assert_eq!(launch(&sandbox, &["--schedule", schedule]).findings()[0]["work_item"][0], item);
    }
}

#[test]
fn ready_commands_run_in_an_order_that_opencl_allows() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/orders.c", &[]);
    let spoken = |schedule: &str| sandbox.run(&["--schedule", schedule], &[&program, "speak"]).passes().stdout;
    assert_eq!(spoken("reverse"), "4 5 2 1 3 6 ");
    let orders = Vec::from_iter((1..6).map(|seed| spoken(&format!("random:{seed}"))));
    for order in &orders {
        assert!(order.find('1') < order.find('3') && order.find('4') < order.find('5') && order.ends_with("6 "));
    }
    assert!(orders.iter().any(|order| *order != orders[0]));
    assert_eq!(orders[0], spoken("random:1"));
    assert_eq!(sandbox.run(&["--schedule", "reverse"], &[&program, "watch"]).passes().stdout, "1 ");
}

#[test]
fn the_options_come_from_the_project_and_the_environment_and_mistakes_are_named() {
    let sandbox = tickets();
    launch(&sandbox, &["--schedule", "backwards"]).exits(125).says("expected reference, reverse, random or");
    launch(&sandbox, &["--schedule", "random:x"]).exits(125).says("the seed `x`");
    for lanes in ["0", "48", "128"] {
        launch(&sandbox, &["--lockstep", lanes]).exits(125).says("a power of two from 1 to 64");
    }
    sandbox.write("wavegrind.toml", "version = 1\nschedule = 'reverse'\nlockstep = 16");
    assert_eq!(turns(launch(&sandbox, &[]).says("lockstep within runs of 16 lanes"))[0], "1.3");
    sandbox.write("wavegrind.toml", "version = 1\nlockstep = 3");
    launch(&sandbox, &[]).exits(125).says("wavegrind.toml:2").says("a power of two");

    let mut alone = sandbox.command(sandbox.compile("tests/hosts/orders.c", &[]));
    sandbox.write("vendors/wavegrind.icd", WAVEGRIND);
    alone.arg("speak").env("OCL_ICD_VENDORS", sandbox.path("vendors/")).env("WAVEGRIND_SCHEDULE", "reverse");
    assert_eq!(Outcome::of(&mut alone).exits(0).says("the schedule is reverse").stdout, "4 5 2 1 3 6 ");
}

const GRID_BARRIER: &str = "for (int round = 1; round <= 3; round++) {
    if (leader) {
        atomic_inc(words);
        while (atomic_add(words, 0) < round * groups) {}
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}";
const WAIT_FOR_LOWER: &str = "if (!leader) return;
    while (group > 0 && !atomic_or(&words[group - 1], 0)) {}
    atomic_xchg(&words[group], 1);";
const WAIT_FOR_HIGHER: &str = "if (!leader) return;
    while (group < groups - 1 && !atomic_or(&words[group + 1], 0)) {}
    atomic_xchg(&words[group], 1);";
const WAIT_FOR_EARLIER: &str = "if (!leader) return;
    int place = 1 + atomic_inc(words);
    while (place > 1 && !atomic_or(&words[place - 1], 0)) {}
    atomic_xchg(&words[place], 1);";
const LOCK_FOR_EACH_LANE: &str = "while (atomic_cmpxchg(words, 0, 1)) {}
    atomic_xchg(words, 0);";
const LOCK_FOR_EACH_GROUP: &str = "if (leader) while (atomic_cmpxchg(words, 0, 1)) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (leader) atomic_xchg(words, 0);";
const NEVER_SIGNALLED: &str = "if (leader) while (!atomic_or(words, 0)) {}
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(words, 1);";

#[test]
fn a_hang_names_its_cause_and_a_correct_wait_ends() {
    // Tahiti holds 320 of these groups.
    let cases = [
        (GRID_BARRIER, 320, "reference", None),
        (GRID_BARRIER, 320, "random:1", None),
        (GRID_BARRIER, 321, "reference", Some("too-many-groups")),
        (GRID_BARRIER, 400, "random:1", Some("too-many-groups")),
        (GRID_BARRIER, 1000, "reverse", Some("too-many-groups")),
        (WAIT_FOR_LOWER, 1000, "reference", None),
        (WAIT_FOR_LOWER, 320, "reverse", None),
        (WAIT_FOR_LOWER, 322, "reverse", Some("start-order")),
        (WAIT_FOR_LOWER, 1000, "random:1", Some("start-order")),
        (WAIT_FOR_HIGHER, 1000, "reference", Some("start-order")),
        (WAIT_FOR_HIGHER, 1000, "reverse", None),
        (WAIT_FOR_EARLIER, 1000, "reverse", None),
        (WAIT_FOR_EARLIER, 1000, "random:1", None),
        (LOCK_FOR_EACH_LANE, 2, "reference", Some("lockstep")),
        (LOCK_FOR_EACH_LANE, 400, "reverse", Some("lockstep")),
        (LOCK_FOR_EACH_GROUP, 1000, "random:1", None),
        (NEVER_SIGNALLED, 400, "reference", Some("deadlock")),
    ];
    check_all(&cases, |&(body, groups, schedule, cause)| {
        let source = format!(
            "kernel void k(global int *words) {{
                int group = get_group_id(0), groups = get_num_groups(0);
                bool leader = get_local_id(0) == 0;
                {body}
            }}"
        );
        let keys = format!("global = {}\nlocal = 256\nargs.words = {{ count = 1024, fill = 0 }}", 256 * groups);
        let options = ["--device", "tahiti", "--threads", "3", "--schedule", schedule];
        let outcome = launch(&with_launch(&source, &keys), &options);
        let causes = outcome.findings().iter().map(|finding| finding["cause"].as_str().unwrap_or("none"));
        let numbers = format!("the launch has {groups} work-groups, and the card holds 320");
        let has_numbers = cause != Some("too-many-groups") || outcome.stderr.contains(&numbers);
        match causes.eq(cause) && has_numbers {
            true => Ok(()),
            false => Err(format!("{body}\n{groups} groups, {schedule}: expected {cause:?}\n{}", outcome.stderr)),
        }
    });
}
