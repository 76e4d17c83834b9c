//! What makes the emulator one AMD card and not another: quirks, DirectGMA and portability.

use crate::support::{Outcome, Sandbox, repository};

#[test]
fn each_quirk_changes_its_call_on_its_card_only() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/quirks.c", &[]);
    for (quirk, card, right, wrong) in [
        ("rect-width-in-elements", "tonga", "1 2 0 0 9 10", "1 2 3 4 9 10"),
        ("image-create-pitch-lost", "gfx906", "1 2 5 6 0 0", "1 2 3 4 0 0"),
        ("pinned-image-pitch-lost", "tahiti", "1 2 5 6 0 0", "1 2 3 4 0 0"),
        ("map-slice-pitch", "tahiti", "4 0 0 0 0 0", "12 0 0 0 0 0"),
        ("svm-memcpy-ignored", "tonga", "1 2 3 4 0 0", "0 0 0 0 0 0"),
    ] {
        let run = |options: &[&str]| sandbox.run(options, &[&program, quirk]);
        assert_eq!(run(&["--device", card]).passes().stdout, right);
        assert_eq!(run(&["--device", card, "--quirk", quirk]).passes().says(&format!("{quirk} changed")).stdout, wrong);
        assert_eq!(run(&["--device", "gfx1201", "--quirk", quirk]).passes().says("does not apply").stdout, right);
        run(&["--device", "gfx1201", "--portability", card]).exits(0).says(&format!("--quirk {quirk}"));
    }
    sandbox.run(&["--quirk", "catalyst-14"], &[&program]).exits(125).says("catalyst-14.12");
}

#[test]
fn one_card_writes_another_over_the_bus() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/direct-gma.c", &[]);
    for cards in ["tonga,tonga", "tahiti,tonga"] {
        assert_eq!(sandbox.run(&["--device", cards], &[&program]).passes().stdout, "done\n");
    }
    let misuse = sandbox.run(&["--device", "tonga,tonga"], &[&program, "misuse"]).exits(1).says("can only be written");
    assert_eq!(misuse.stdout, "done\n");
    sandbox.run(&["--device", "gfx906,gfx906"], &[&program]).exits(2).says("lacks cl_amd_bus_addressable_memory");
}

/// Launches `kernel void k(global int *out)` on gfx906, as one group.
fn launch(attribute: &str, body: &str, items: u32, options: &[&str]) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", format!("{attribute} kernel void k(global int *out) {{ int i = get_local_id(0); {body} }}"));
    let file =
        format!("version = 1\nsource = 'k.cl'\nglobal = {items}\nlocal = {items}\nargs.out = {{ count = {items} }}");
    sandbox.write("k.toml", file).reported("launch", &[options, &["k.toml"]].concat())
}

#[test]
fn a_launch_that_another_card_refuses_is_a_warning_only_if_that_card_is_named() {
    let large_array = "local int a[10000]; a[i] = i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = a[0];";
    let half = "\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nhalf h = i; out[i] = h * h;";
    for (attribute, body, items, reason) in [
        ("", large_array, 64, "on cypress, tahiti: the kernel needs 40000 bytes of local memory"),
        ("__attribute__((reqd_work_group_size(512, 1, 1)))", "out[i] = i;", 512, "allows 256"),
        ("", half, 64, "does not build"),
    ] {
        launch(attribute, body, items, &[]).passes();
        launch(attribute, body, items, &["--portability", "gfx1100"]).passes();
        let outcome = launch(attribute, body, items, &["--portability", "cypress,tahiti"]).exits(0).says(reason);
        assert_eq!(outcome.findings()[0]["kind"], "portability");
    }
    let adapted = "\n#ifdef __GPU__\n#define SIZE 64\n#else\n#define SIZE 10000\n#endif\n";
    launch("", &(adapted.to_owned() + &large_array.replace("10000", "SIZE")), 64, &["--portability", "all"]).passes();
}

#[test]
fn lockstep_is_portable_to_wavefronts_that_are_wide_enough() {
    let kinds = |distance: u32, other: &str| {
        let body = format!("volatile local int a[64]; a[i] = i; out[i] = a[i ^ {distance}];");
        let outcome = launch("", &body, 64, &["--portability", other]);
        outcome.findings().iter().map(|finding| finding["kind"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(kinds(32, "gfx1100"), ["wave-dependence", "portability"]);
    assert_eq!(kinds(32, "tahiti"), ["wave-dependence"]);
    assert_eq!(kinds(16, "gfx1100"), ["wave-dependence"]);
}

#[test]
fn a_null_local_size_is_the_drivers_choice() {
    let sandbox = Sandbox::new();
    let last = "get_global_id(0) + 1 == get_global_size(0) && get_global_id(1) == 0";
    let body = r#"printf("%d %d %d", (int)get_num_groups(0), (int)get_local_size(0), (int)get_local_size(1));"#;
    sandbox.write("k.cl", format!("kernel void k() {{ if ({last}) {body} }}"));
    for (card, version, global, last_group) in [
        ("gfx906", "1.2", "1000", "4 250 1"),
        ("gfx906", "2.0", "1000", "4 232 1"),
        ("gfx906", "1.2", "[480, 6]", "2 240 1"),
        ("cypress", "1.2", "257", "257 1 1"),
        ("tahiti", "1.2", "1000", "4 232 1"),
    ] {
        sandbox.write(
            "k.toml",
            format!("version = 1\nsource = 'k.cl'\noptions = '-cl-std=CL{version}'\nglobal = {global}"),
        );
        assert_eq!(sandbox.reported("launch", &["--device", card, "k.toml"]).passes().stdout, last_group);
    }
}

#[test]
fn a_users_profile_can_be_the_card_and_the_other_card() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("scenarios/sub-buffer.c", &[]);
    let gfx906 = std::fs::read_to_string(repository("emu/device/machine/profiles/gfx906.toml")).unwrap();
    sandbox.write("rocm6.toml", gfx906.replace("base_alignment_bits = 2048", "base_alignment_bits = 1024"));
    sandbox.run(&["--device", "rocm6.toml"], &[&program, "128"]).passes();
    let outcome = sandbox.run(&["--device", "rocm6.toml", "--portability", "tahiti"], &[&program, "128"]);
    outcome.exits(0).says("warning[portability]").says("byte 128, which is no multiple of 256");
    sandbox.run(&["--portability", "rocm6.toml"], &[&program, "256"]).passes();
}
