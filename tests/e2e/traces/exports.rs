//! `trace export`: each result is checked by using it.

use super::{TRACE, query, record, text};
use crate::support::{Sandbox, check_all, repository};
use serde_json::Value;

fn export(sandbox: &Sandbox, trace: &str, file: &str, options: &[&str]) -> Vec<u8> {
    sandbox.wavegrind(&[&["trace", "export", trace, "--output", file], options].concat()).exits(0);
    std::fs::read(sandbox.path(file)).unwrap()
}

/// Exports a command, and builds it.
fn reproducer(sandbox: &Sandbox, command: &Value) -> String {
    let (index, file) = (command["index"].to_string(), format!("command-{}.c", command["index"]));
    export(sandbox, TRACE, &file, &["--command", &index]);
    sandbox.compile(sandbox.path(&file).to_str().unwrap(), &["-Werror"])
}

#[test]
fn every_command_repeats_as_a_c_program() {
    let (sandbox, _) = record(&[], &["mapping", "lent", "images"]);
    let mut commands = query(&sandbox, &["commands", TRACE]);
    commands.dedup_by_key(|command| {
        text(command, "call").starts_with("clRelease").then_some(()).ok_or(command["index"].clone())
    });
    check_all(&commands, |command| {
        let outcome = Sandbox::new().run(&[], &[&reproducer(&sandbox, command)]);
        let is_right = outcome.status == 0 && outcome.stdout.ends_with("all bytes are as expected\n");
        if is_right { Ok(()) } else { Err(format!("{command}:\n{}{}", outcome.stdout, outcome.stderr)) }
    });
    let read = commands.iter().find(|command| command["call"] == "clEnqueueReadBufferRect").unwrap();
    let faulty = sandbox.run(&["--quirk", "rect-pitch-ignored"], &[&reproducer(&sandbox, read), "GFX9"]).exits(1);
    assert!(faulty.stdout.contains("of the host's memory is"), "{}", faulty.stdout);
}

#[test]
fn every_launch_repeats_as_a_launch_file() {
    let (sandbox, _) = record(&[], &["mapping", "lent", "images"]);
    for launch in query(&sandbox, &["commands", TRACE]).iter().filter(|command| command["kernel"].is_string()) {
        let file = export(&sandbox, TRACE, "one.toml", &["--command", &launch["index"].to_string()]);
        assert!(String::from_utf8(file).unwrap().contains("expect = "));
        sandbox.reported("launch", &["one.toml"]).passes();
    }
}

#[test]
fn an_exported_launch_keeps_the_bytes_that_were_never_written() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global int *a) { if (a[get_global_id(0)] > 1) a[get_global_id(0)] = 0; }");
    sandbox.write(
        "k.toml",
        "version = 1\nsource = 'k.cl'\nglobal = 8\nargs.a = { count = 8, fill = 2, unwritten = [[8, 20]] }",
    );
    let count = |arguments: &[&str]| sandbox.reported("launch", arguments).exits(1).findings()[0]["count"].clone();
    assert_eq!(count(&["k.toml", "--trace", TRACE]), 3);
    export(&sandbox, TRACE, "one.toml", &["--command", "4"]);
    assert_eq!(count(&["one.toml"]), 3);
}

#[test]
fn a_launch_whose_data_holds_pointers_is_not_exported() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/api/programs.c", &[]);
    sandbox.run(&["--trace", TRACE], &[&program, "svm_pointers"]).passes();
    let launch = query(&sandbox, &["commands", TRACE]).into_iter().find(|command| command["kernel"].is_string());
    let index = launch.unwrap()["index"].to_string();
    for file in ["one.c", "one.toml"] {
        sandbox
            .wavegrind(&["trace", "export", TRACE, "--command", &index, "-o", file])
            .exits(125)
            .says("holds pointers");
    }
}

#[test]
fn exports_hold_the_headers_that_are_gone() {
    let sandbox = Sandbox::new();
    sandbox.write("gone/k.cl", "#include \"k.h\"\nkernel void k(global int *out) { *out = ANSWER + EXTRA; }");
    sandbox.write("gone/k.h", "#define ANSWER 40").write("gone/k.toml", LAUNCH);
    const LAUNCH: &str = "version = 1\nsource = 'k.cl'\noptions = '-I . -DEXTRA=2'\nglobal = 1\nargs.out.count = 1";
    sandbox.reported("launch", &["--trace", TRACE, "gone/k.toml"]).passes();
    std::fs::remove_dir_all(sandbox.path("gone")).unwrap();
    assert_eq!(export(&sandbox, TRACE, "out.bin", &["--buffer", "out"]), 42i32.to_le_bytes());
    export(&sandbox, TRACE, "one.toml", &["--command", "2"]);
    sandbox.reported("launch", &["one.toml"]).passes();
    sandbox.run(&[], &[&reproducer(&sandbox, &query(&sandbox, &["commands", TRACE])[2])]).passes();
}

fn pixels(file: Vec<u8>) -> ([u32; 2], Vec<u8>) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    ([frame.width, frame.height], pixels)
}

#[test]
fn buffers_and_the_timeline_are_in_their_formats() {
    let sandbox = Sandbox::new();
    let path = repository("traces/format-1.trace");
    let export = |file, options: &[&str]| export(&sandbox, path.to_str().unwrap(), file, options);
    let ramp = |start: i32| Vec::from_iter(start..start + 64);
    let raw = export("a.bin", &["--buffer", "data", "--command", "2", "--before"]);
    assert_eq!(raw, Vec::from_iter(ramp(0).into_iter().flat_map(i32::to_le_bytes)));
    let array = export("a.npy", &["--buffer", "data", "--command", "2"]);
    assert_eq!(npyz::NpyFile::new(&array[..]).unwrap().into_vec::<i32>().unwrap(), ramp(10));
    assert_eq!(pixels(export("a.png", &["--buffer", "from"])), ([8, 4], Vec::from_iter((0..=254).step_by(2))));
    let (size, red) =
        pixels(export("b.png", &["--buffer", "data", "--command", "2", "--width", "16", "--channels", "r"]));
    assert_eq!((size, &red[4..8]), ([16, 4], &[11, 11, 11, 255][..]));

    let timeline: Value = serde_json::from_slice(&export("a.json", &[])).unwrap();
    let slices =
        |name: &str| timeline["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == name).count();
    assert_eq!([slices("add"), slices("clEnqueueNDRangeKernel")], [4, 7]);
}
