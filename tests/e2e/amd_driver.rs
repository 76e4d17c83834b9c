//! Each profile accepts what its driver does, and warns of what only we accept. `tests/kernels/amd` has the language.

use crate::support::{Outcome, Sandbox};

fn messages(outcome: &Outcome) -> Vec<&str> {
    outcome.findings().iter().map(|finding| finding["message"].as_str().unwrap()).collect()
}

#[test]
fn amds_queries_flags_and_functions() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/api/amd.c", &[]);
    let run = |options: &[&str], test| sandbox.run(options, &[&program, test]);
    for card in ["gfx906", "tahiti"] {
        run(&["--device", card], "queries").passes();
        let refused = run(&["--device", card], "persistent_memory").exits(1);
        assert_eq!(messages(&refused), ["CL_MEM_USE_PERSISTENT_MEM_AMD (0x40) excludes the flags 0x10"]);
    }
    assert_eq!(messages(&run(&[], "real_time_queue").exits(1)), ["a queue cannot reserve 61 compute units"]);
    run(&[], "new_function").passes();
    run(&["--portability", "gfx906"], "new_function").exits(0).says("the driver has no clCreateBufferWithProperties");
    assert_eq!(
        messages(&run(&[], "link_options").exits(0)),
        ["this build would fail on gfx906: the driver refuses '-cl-mad-enable' in this link"]
    );
}

#[test]
fn build_options_are_read_as_the_driver_reads_them() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/api/amd.c", &[]);
    let build = |card, lines: &[&str], code: &str| {
        let outcome = sandbox.write("options", lines.join("\n")).run(&["--device", card], &[&program, "options"]);
        assert_eq!(outcome.stdout, format!("{code} ").repeat(lines.len()), "{}", outcome.stderr);
        outcome
    };
    let of_both = [
        "-x clc -m64 -fuse-native -fuse-native=sin -fper-pointer-uav -fbin-encrypt -ffma-enable -mno-fast-fma",
        "-x clc++ -O -O5 -save-temps=here -unroll-count=4 --sc-opt-level=-1 -wgs=64,1 -o out -Wb,-a,-b -Wf,-DV=3",
        r#"-D A -D "B=x y" -D"C=x y" -DD="x" -I "my dir" -I. -DE=1| -cl-std=CL2.0 -cl-uniform-work-group-size"#,
    ];
    build("tonga", &of_both, "0").passes();
    build("gfx906", &[&of_both[..], &["-code-object-version=4 -legacy"]].concat(), "0").passes();
    build("tonga", &["-legacy"], "0").exits(0).says("on tonga: the driver refuses the option '-legacy'");
    build("gfx906", &["-x c", "-code-object-version=3", "-unroll-count=many", "-fno-such"], "-43");

    let only_here = [
        ("-Wall", "refuses the option '-Wall'"),
        ("-UFOO", "refuses the option '-UFOO'"),
        ("-cl-no-subgroup-ifp", "refuses the option '-cl-no-subgroup-ifp'"),
        ("-funroll-loops", "refuses the option '-funroll-loops'"),
        ("-fno-inline", "refuses the option '-fno-inline'"),
        ("-w|-cl-mad-enable", r"does not split '-w\n-cl-mad-enable'"),
        ("-DA|-DB", r"does not split '-DA\n-DB'"),
        (r#"-DA="x y""#, r#"finds no option in 'y"'"#),
        (r#"-DA=\"x\""#, r#"keeps the backslashes in '-DA=\"x\"'"#),
        ("-Wf,-DA,-DB", "hands its compiler only one option for '-Wf,-DA,-DB'"),
        ("-cl-uniform-work-group-size", "refuses '-cl-uniform-work-group-size' in OpenCL C 1.2"),
    ];
    let outcome = build("gfx906", &only_here.map(|(options, _)| options), "0").exits(0);
    let mut found = messages(&outcome);
    let mut expected = only_here.map(|(_, fault)| format!("this build would fail on gfx906: the driver {fault}"));
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

/// Launches one work-item of a kernel `k` that has no parameters.
fn launch(sandbox: &Sandbox, source: &str, options: &str, flags: &[&str]) -> Outcome {
    sandbox
        .write("k.cl", source)
        .write("k.toml", format!("version = 1\nsource = 'k.cl'\noptions = '{options}'\nglobal = 1"));
    sandbox.reported("launch", &[flags, &["k.toml"]].concat())
}

#[test]
fn options_that_the_driver_refuses_take_effect() {
    let source = "#ifndef C\nkernel void k() { printf(\"%d\", A + B + D); }\n#endif";
    let outcome = launch(&Sandbox::new(), source, r#"-Wf,-DA=1,-DB=2 -Wp,-DC -UC -DD="3 + 4""#, &[]).exits(0);
    assert_eq!(outcome.says("warning[portability]").stdout, "10");
}

#[test]
fn a_definition_keeps_its_quotes_unless_the_program_builds_only_without_them() {
    let sandbox = Sandbox::new();
    sandbox.write("user.h", "#define VALUE 3");
    let as_strings = "#include HEADER\nkernel void k() { printf(\"%s %d\", NAME, VALUE); }";
    assert_eq!(launch(&sandbox, as_strings, r#"-DHEADER="user.h" -D NAME="abc""#, &[]).passes().stdout, "abc 3");
    for as_number in ["int n = N;", "int a[N]; int n = sizeof a / 4;"] {
        let source = format!("kernel void k() {{ {as_number} printf(\"%d\", n); }}");
        let outcome = launch(&sandbox, &source, r#"-DN="4""#, &[]).exits(0).says("makes a string of `N`");
        assert_eq!((outcome.findings().len(), &*outcome.stdout), (1, "4"));
    }
}

#[test]
fn assembly_behind_the_compilers_macro_gives_way_to_the_other_branch() {
    let sandbox = Sandbox::new();
    let source =
        |for_amd| format!("kernel void k() {{\n#ifdef __AMDGCN__\n{for_amd}\n#else\nprintf(\"plain\");\n#endif\n}}");
    assert_eq!(launch(&sandbox, &source("printf(\"tuned\");"), "", &[]).passes().stdout, "tuned");
    let outcome = launch(&sandbox, &source("__asm(\"s_endpgm\");"), "", &["--trace", "k.trace"]).exits(0);
    assert_eq!(outcome.says("other code would run on gfx906").says("k.cl:3:1: error: inline assembly").stdout, "plain");
    assert_eq!(sandbox.reported("replay", &["k.trace"]).exits(0).findings().len(), 1);
}

#[test]
fn what_only_we_advertise_is_a_warning_if_the_card_is_named() {
    let sandbox = Sandbox::new();
    let named = ["--portability", "gfx906,gfx1100"];
    for (body, options, reason) in [
        ("sub_group_shuffle(1, 0u);", "-cl-std=CL2.0", "the compiler has no such `sub_group_shuffle`"),
        ("sub_group_ballot(1);", "-cl-std=CL2.0", "the compiler has no such `sub_group_ballot`"),
        ("sub_group_reduce_add(1);", "", "the compiler has sub-groups only in OpenCL C 2.0"),
        ("", "-cl-std=CL3.0", "the driver has no -cl-std=CL3.0"),
    ] {
        let source = format!("kernel void k() {{ {body} }}");
        launch(&sandbox, &source, options, &[]).passes();
        let outcome = launch(&sandbox, &source, options, &named).exits(0);
        assert_eq!(outcome.says(&format!("would fail on gfx906, gfx1100: {reason}")).findings().len(), 1);
    }
    let adapts =
        "kernel void k() { sub_group_reduce_add(1);\n#ifdef cl_khr_subgroup_ballot\nsub_group_ballot(1);\n#endif\n}";
    launch(&sandbox, adapts, "-cl-std=CL2.0", &named).passes();
}

#[test]
fn a_flat_work_group_size_is_the_kernels_limit_on_rocm() {
    let sandbox = Sandbox::new();
    let run = |card, limit: u32, items: u32| {
        sandbox.write("k.cl", format!("__attribute__((amdgpu_flat_work_group_size(1, {limit}))) kernel void k() {{}}"));
        sandbox.write("k.toml", format!("version = 1\nsource = 'k.cl'\nglobal = {items}\nlocal = {items}"));
        sandbox.reported("launch", &["--device", card, "k.toml"])
    };
    run("gfx906", 1024, 1024).passes();
    run("gfx906", 64, 128).exits(125).says("CL_KERNEL_WORK_GROUP_SIZE is 64");
    run("tahiti", 64, 128).passes().says("unknown attribute");
}
