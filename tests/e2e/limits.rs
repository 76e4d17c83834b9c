//! Large programs run and endless ones are refused, from a host thread with little stack and under caps on memory
//! and processor time. The front end's own tests go through each kind of nesting.

use crate::support::{Outcome, Sandbox, WAVEGRIND, check_all};

const CAPS: &str = "ulimit -v 3000000; ulimit -t 100; exec \"$@\"";

fn kernel(before: &str, body: &str) -> String {
    format!("{before}\nkernel void k(global int *p, int x) {{ {body} }}")
}

/// A line for each level, in which `THIS` is its number and `LAST` the one before.
fn levels(count: usize, line: &str) -> String {
    let level = |this: usize| line.replace("THIS", &this.to_string()).replace("LAST", &(this - 1).to_string());
    Vec::from_iter((1..=count).map(level)).join("\n")
}

/// Each source must end the program normally, with this text in what it or the tool prints.
fn check(cases: &[(String, &str)]) {
    let home = Sandbox::new();
    let program = home.compile("tests/hosts/source.c", &[]);
    std::fs::File::create(home.path("huge.h")).unwrap().set_len(20 << 30).unwrap();
    check_all(cases, |(source, expected)| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, source).unwrap();
        let mut command = home.command("sh");
        command.args(["-c", CAPS, "sh", WAVEGRIND, "run", "--fail-on", "never", &program]).arg(file.path());
        let Outcome { status, stdout, stderr, .. } = Outcome::of(&mut command);
        let text = stdout + &stderr;
        let is_right = status == 0 && text.contains(expected) && text.len() < 1 << 16;
        is_right.then_some(()).ok_or(format!("status {status}, and `{expected}` is expected in:\n{text:.900}"))
    });
}

#[test]
fn long_and_deep_programs_run() {
    let nest = |open: &str, core: &str, close: &str, depth| open.repeat(depth) + core + &close.repeat(depth);
    let calls = levels(300, "int fTHIS(int x) { return fLAST(x) + 1; }");
    let links = levels(20_000, "struct sLAST { global struct sTHIS *next; };");
    let records = levels(250, "struct sTHIS { struct sLAST inner; };");
    let macros = levels(20_000, "#define MTHIS MLAST");
    check(&[
        (kernel("", &format!("*p = x{};", " + x".repeat(9_000))), "9001\n"),
        (kernel("", &format!("*p = {};", nest("-(", "7 * x", ")", 900))), "7\n"),
        (kernel("", &format!("{} *p = 77;", levels(300, "if (x == -THIS) *p = THIS; else"))), "77\n"),
        (kernel("", &nest("for (int i = 0; i < x; i++) {", "*p += 77;", "}", 100)), "77\n"),
        (kernel(&format!("int f0(int x) {{ return x; }} {calls}"), "*p = f300(x);"), "301\n"),
        (kernel(&links, "global struct s0 *first = 0; *p = first ? 0 : 77;"), "77\n"),
        (
            kernel(&format!("struct s0 {{ int a[1]; }}; {records}"), "struct s250 s; *p = ((int *)&s)[x];"),
            "past the end",
        ),
        (kernel(&format!("#define M0 p[x]\n{macros}"), "M20000 = 1;"), "#define M0 p[x]"),
    ]);
}

#[test]
fn what_passes_a_limit_is_refused() {
    let calls = levels(60, "void fTHIS(void) { fLAST(); fLAST(); }");
    let strings = format!("#define S0 \"{}\"\n{}", "s".repeat(10_000), levels(12, "#define STHIS SLAST SLAST"));
    let overloads = levels(4_100, "struct sTHIS; __attribute__((overloadable)) void f(struct sTHIS *);");
    check(&[
        (kernel(&format!("void f0(void) {{}} {calls}"), "f60();"), "4000000 instructions once its calls are inlined"),
        (kernel("int f(int x) { return x ? f(x - 1) : 0; }", "*p = f(x);"), "this call of 'f' is recursive"),
        (kernel("", &format!("*p = {}x;", "(".repeat(100_000))), "nested more than 2048 deep"),
        (kernel("#include \"huge.h\"", ""), "sources are larger than 128 MiB"),
        (kernel(&strings, "printf(S12);"), "strings are larger than 16 MiB"),
        (kernel(&overloads, ""), "'f' has more than 4096 overloads"),
        (kernel(&levels(9, "constant char aTHIS[] = {[140000000] = 1};"), ""), "data is larger than 256 MiB"),
        (kernel("", &format!("int a[] = {{[0 ... 99999] = 0{}}};", " + 1".repeat(999))), "ranges stand for more"),
        (kernel("", "int a[1 << 24]; a[x] = 1; *p = a[*p];"), "more than 4194304 bytes of private memory"),
        (kernel("constant char a[4000000000] = {1};", "*p = a[x];"), "the host cannot provide 4000000000 bytes"),
    ]);
}
