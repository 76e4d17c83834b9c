//! Files as editors, other systems and web pages leave them mean the same as clean ones.

use crate::support::{Sandbox, repository};

/// The text in each way that it may have been saved. `comment` starts a comment in it.
fn saved(text: &str, comment: &str) -> Vec<Vec<u8>> {
    let latin = text.replace(comment, &format!("{comment} caf\u{e9}")).chars().map(|c| c as u8).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let others = [windows, format!("{text}\0"), text.trim_end().into(), text.replace("\\\n", "\\ \t\n")];
    others.into_iter().map(String::into_bytes).chain([latin]).collect()
}

#[test]
fn sources_and_headers_give_the_same_result_and_the_same_lines() {
    let header = "// the answer\n#define N 40 \\\n    + 2\n";
    let source = "#include <a b.h>\n// one too far\nkernel void k(global int *p, int x) {\n*p = N;\np[x] = 0;\n}\n";
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/source.c", &[]);
    let pasted = (source.replace("int ", "int\u{a0}").replace("N;", "N\u{200b};").into(), header.into());
    for (source, header) in saved(source, "//").into_iter().zip(saved(header, "//")).chain([pasted]) {
        sandbox.write("my kernels/k.cl", source).write("my headers/a b.h", header);
        let outcome = sandbox.run(&[], &[&program, "my kernels/k.cl"]).exits(1).says("my kernels/k.cl:5:1");
        assert_eq!(outcome.stdout, "42\n");
    }
}

fn profile() -> String {
    "# mine\n".to_owned() + &std::fs::read_to_string(repository("emu/device/machine/profiles/gfx1100.toml")).unwrap()
}

#[test]
fn profiles_suppressions_and_the_projects_file_mean_the_same() {
    let project = "# ours\nversion = 1\ndevice = 'my files/card.toml'\nsuppressions = 'my files/known.toml'\n";
    let rules = "# known\nversion = 1\n[[suppress]]\nkind = 'out-of-bounds'\nreason = '''a \\\n b'''\n";
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global int *p) { p[1] = 0; printf(\"%d\", __gfx1100__); }");
    sandbox.write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 1\nargs.p.count = 1\n");
    for ((project, rules), card) in saved(project, "#").iter().zip(saved(rules, "#")).zip(saved(&profile(), "#")) {
        sandbox.write("wavegrind.toml", project).write("my files/known.toml", rules).write("my files/card.toml", card);
        assert_eq!(sandbox.reported("launch", &["k.toml", "--trace", "t"]).passes().says("1 suppressed").stdout, "1");
    }
}

#[test]
fn a_profiles_mistakes_name_their_line_and_cause() {
    let sandbox = Sandbox::new();
    let text = profile();
    for (from, to, cause) in [
        ("version = 1", "version = 2", "this wavegrind reads only version 1"),
        ("granule =", "granul =", "unknown key `granul`; did you mean `granule`?"),
        ("\"rocm\"", "\"ROCm\"", "unknown value `ROCm`; did you mean `rocm`?"),
        ("wavefront_width = 32", "wavefront_width = 48", "compute.wavefront_width must be 32 or 64"),
        ("images = true", "images = 1", "invalid type: integer `1`, expected a boolean"),
    ] {
        let line = text.lines().position(|line| line.contains(from)).unwrap() + 1;
        sandbox.write("card.toml", text.replacen(from, to, 1));
        sandbox.run(&["--device", "card.toml"], &["true"]).exits(125).says(&format!("card.toml:{line}: {cause}"));
    }
    sandbox.run(&["--device", "/dev/zero"], &["true"]).exits(125).says("/dev/zero is larger than the limit");
    sandbox.run(&["--device", "absent.toml"], &["true"]).exits(125).says("cannot read absent.toml: No such file");
    sandbox.run(&["--quirk", "catalyst-14.21"], &["true"]).exits(125).says("did you mean `catalyst-14.12");
}
