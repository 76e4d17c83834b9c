//! A launch file's data, as people save it.

use crate::support::{Outcome, Sandbox};

const SIX: &str = "x = [0.5, 1.0, -2.0, 3.0, 4.0, 5.0]\n";

/// Runs Python with NumPy as `np`, and with the numbers of `SIX` in the 2 by 3 array `a`.
fn numpy(sandbox: &Sandbox, code: &str) -> String {
    let code = format!("import numpy as np\na = np.array([[.5, 1, -2], [3, 4, 5]], 'f4')\n{code}");
    Outcome::of(sandbox.command("/usr/bin/python3").args(["-c", &code])).exits(0).stdout
}

/// Prints a buffer of this type, which has these keys.
fn print(sandbox: &Sandbox, ty: &str, keys: &str) -> Outcome {
    sandbox.write("k.cl", format!("typedef struct {{ char tag; float at; }} Mark; kernel void k(global {ty} *x) {{}}"));
    sandbox.write("k.toml", format!("version = 1\nsource = 'k.cl'\nglobal = 1\nargs.x = {{ print = true, {keys} }}"));
    sandbox.reported("launch", &["k.toml"])
}

fn read(sandbox: &Sandbox, ty: &str, name: &str) -> Outcome {
    print(sandbox, ty, &format!("file = '{name}'"))
}

#[test]
fn every_form_of_an_array_gives_its_numbers() {
    let sandbox = Sandbox::new();
    let code = "
for name in ['upper.NPY', 'named.dat', 'named.bin']: np.save(open(name, 'wb'), a)
for version in [2, 3]: np.lib.format.write_array(open(f'v{version}.npy', 'wb'), a, (version, 0))
np.save('big.npy', a.astype('>f4')); np.save('wide.npy', a.astype('>f8')); np.save('half.npy', a.astype('f2'))
np.save('fortran.npy', np.asfortranarray(a.reshape(3, 1, 2)))
np.save('record.npy', a.view('f4, f4, f4'))
np.savez('one.npz', a); np.savez_compressed('named.npz', w=a + 1, x=a); np.savez(open('zip.dat', 'wb'), a)
np.savetxt('plain.txt', a, header='a b c'); np.savetxt('commas.CSV', a, delimiter=',')
np.savetxt('tabs.tsv', a, '%g', '\\t')
a.tofile('raw.bin'); a.tofile('raw.f32'); a.tofile('raw')
import os; print(*os.listdir())";
    for name in numpy(&sandbox, code).split_whitespace() {
        assert_eq!(read(&sandbox, "float", name).passes().stdout, SIX, "{name}");
    }
}

#[test]
fn an_archive_of_several_arrays_needs_a_name() {
    let sandbox = Sandbox::new();
    numpy(&sandbox, "np.savez('z.npz', first=a + 1, second=a)");
    read(&sandbox, "float", "z.npz").exits(125).says("no array `x`; choose one of `first`, `second`");
    assert_eq!(print(&sandbox, "float", "file = { path = 'z.npz', array = 'second' }").passes().stdout, SIX);
}

#[test]
fn numbers_take_the_buffers_type_and_layout() {
    let sandbox = Sandbox::new();
    let triples = "x = [[0, 1, 2], [4, 5, 6], [8, 9, 10]]\n";
    for (array, ty, printed) in [
        ("np.arange(12).reshape(3, 4)", "int3", triples),
        ("np.arange(12.).reshape(3, 4)[:, :3]", "int3", triples),
        ("np.arange(12, dtype='i4').view('i4, i4, i4, i4')", "int3", triples),
        ("np.array([1 + 2j])", "float2", "x = [[1.0, 2.0]]\n"),
        ("np.array([(7, 1.5)], np.dtype('i1, f4', align=True))", "Mark", "x = [[7, 1.5]]\n"),
        ("a[0] > 0", "uchar", "x = [1, 1, 0]\n"),
        ("a[1, 1]", "float", "x = [4.0]\n"),
    ] {
        numpy(&sandbox, &format!("np.save('x.npy', {array})"));
        assert_eq!(read(&sandbox, ty, "x.npy").passes().stdout, printed, "{array}");
    }
    sandbox.write("flat.txt", "0 1 2 3 4 5 6 7 8 9 10 11");
    for keys in ["values = [[0, 1, 2, 0], [4, 5, 6, 0], [8, 9, 10, 0]]", "file = 'flat.txt', count = 3"] {
        assert_eq!(print(&sandbox, "int3", keys).passes().stdout, triples);
    }
}

#[test]
fn an_array_that_does_not_fit_names_the_cause() {
    let sandbox = Sandbox::new();
    for (array, ty, cause) in [
        ("np.zeros((4, 3))", "float4", "its rows have 3 numbers, but `float4` takes 4"),
        ("np.array([1, 1e40])", "float", "number 1: 1e40 does not fit in `float`"),
        ("np.array([256])", "uchar", "256 does not fit in `uchar`"),
        ("a", "int", "0.5 is not an integer"),
        ("a + 1j", "float", "it holds '<c8', which does not make elements of `float`"),
        ("np.array(['one'])", "float", "it holds '<U3', which is no number type"),
        ("np.array([{}])", "float", "it holds Python objects"),
        ("a[:0]", "float", "its array is empty"),
    ] {
        numpy(&sandbox, &format!("np.save('x.npy', {array})"));
        read(&sandbox, ty, "x.npy").exits(125).says("k.toml:4: argument `x`: x.npy: ").says(cause);
    }
    numpy(&sandbox, "np.save('x.npy', a); open('cut.npy', 'wb').write(open('x.npy', 'rb').read()[:-4])");
    read(&sandbox, "float", "cut.npy").exits(125).says("it holds 5 of its 6 numbers");
}

#[test]
fn every_form_of_a_table_gives_its_numbers() {
    let sandbox = Sandbox::new();
    let utf_16 = "\u{feff}a\tb\tc\r\n0.5\t1\t-2\r\n3\t4\t5\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "\u{feff}0.5,1,-2\r\n3,4,5\r\n",
        "0.5,1,-2\r3,4,5",
        "Results of run 3,,\n\n\"x, in m\",\"y\nin m\",z\n\"0.5\",\"1\",\"\u{2212}2\"\n,,\n 3 , 4 , 5 ,\n",
        "sep=;\nx;y;z\n0.5;1;-2\n3;4;5\n",
        "# it's \"quoted\n% as MATLAB has it\nRun 3\n  .5   +1 -2e0 # first\n\n3 4 5\n\0",
        ",x,y,z\n0,0.5,1,-2\n1,3,4,5\n",
        ",0,1,2\n0,0.5,1,-2\n1,3,4,5\n",
        "value\n0.5\n1\n-2\n3\n4\n5\n",
    ];
    for text in texts.map(Vec::from).into_iter().chain([utf_16, b"caf\xe9\n0.5 1 -2 3 4 5".into()]) {
        let outcome = read(sandbox.write("x.csv", &text), "float", "x.csv");
        assert_eq!(outcome.passes().stdout, SIX, "{}", String::from_utf8_lossy(&text));
    }
    sandbox.write("x.txt", "1.000000000000000000e+00 0x10 18446744073709551615 True");
    assert_eq!(read(&sandbox, "ulong", "x.txt").passes().stdout, "x = [1, 16, 18446744073709551615, 1]\n");
}

#[test]
fn a_doubtful_table_names_its_line_and_cause() {
    let sandbox = Sandbox::new();
    for (text, cause) in [
        ("x;y\n0,5;1\n", "line 2: `0,5` is not a number: write a decimal point"),
        ("0,5 1,5\n", "decimal comma"),
        ("\"1,234.5\"\n", "do not group digits"),
        ("0,5\n1,25\n", "line 1 may be two numbers, or one with a decimal comma"),
        ("0,5\n1\n", "line 2 has 1 number, but line 1 has 2"),
        ("0,1,2\n0.5,1.0,2.0\n3.0,4.0,5.0\n", "line 1 looks like the column numbers that pandas writes"),
        ("1,,3\n", "line 1: a cell is empty"),
        (",2\n1,2\n", "line 1: a cell is empty"),
        ("#N/A\n1\n", "line 1: `#N/A` is not a number"),
        ("n/a\n1\n", "line 1: `n/a` is not a number"),
        ("x 1.5\n1 2\n", "line 1: `x` is not a number"),
        ("x,y,z\n1,2,\n", "its header names 3 columns, but its rows have 2"),
        ("1\n\n50%\n", "line 3: `50%` is not a number"),
        ("1\n1e39\n", "line 2: 1e39 does not fit in `float`"),
        ("1e400\n", "line 1: `1e400` is too large"),
        ("x,y\n", "it holds no numbers"),
    ] {
        read(sandbox.write("x.csv", text), "float", "x.csv").exits(125).says(cause);
    }
    let outcome = print(sandbox.write("x.csv", "0,5\n1,25\n"), "float", "file = 'x.csv', count = 4");
    assert_eq!(outcome.passes().stdout, "x = [0.0, 5.0, 1.0, 25.0]\n");
}

#[test]
fn other_formats_are_raw_bytes_only_when_asked() {
    let sandbox = Sandbox::new();
    for (name, bytes, cause) in [
        ("x.PNG", &b"abcd"[..], "does not read or write .png files"),
        ("x.json", b"[1.5, 2]", "does not read or write .json files"),
        ("x.dat", b"MATLAB 5.0 M", "it is a MATLAB file"),
        ("x.npy", b"\x1f\x8b\x08\x00", "it is a gzip file"),
        ("x.dat", b"1.5 2.5\n", "it looks like numbers in text"),
    ] {
        read(sandbox.write(name, bytes), "float", name).exits(125).says(cause);
        let raw = print(&sandbox, "uchar", &format!("file = {{ path = '{name}', format = 'raw' }}"));
        assert_eq!(raw.passes().stdout, format!("x = {bytes:?}\n"));
    }
    assert_eq!(print(&sandbox, "float", "file = { path = 'x.dat', format = 'text' }").stdout, "x = [1.5, 2.5]\n");
    assert_eq!(read(sandbox.write("prose.txt", "Hi\n"), "char", "prose.txt").stdout, "x = [72, 105, 10]\n");
}

#[test]
fn a_saved_file_is_what_its_extension_says() {
    let sandbox = Sandbox::new();
    let save = |ty, name: &str| print(&sandbox, ty, &format!("values = [0.5, 1, -2, 3, 4, 5], save = '{name}'"));
    for (name, loaded) in [
        ("x.NPY", "np.load('x.NPY')"),
        ("x.npz", "np.load('x.npz')['x']"),
        ("x.csv", "np.loadtxt('x.csv', delimiter=',')"),
        ("x.tsv", "np.loadtxt('x.tsv', delimiter='\\t')"),
        ("x.txt", "np.loadtxt('x.txt')"),
        ("x.bin", "np.fromfile('x.bin', 'f4').reshape(2, 4)[:, :3]"),
    ] {
        let printed = save("float3", name).passes().stdout;
        assert_eq!(numpy(&sandbox, &format!("print(np.array_equal(a, {loaded}))")), "True\n", "{name}");
        assert_eq!(read(&sandbox, "float3", name).passes().stdout, printed);
    }
    save("float", "x.png").exits(125).says("does not read or write .png files");
    print(&sandbox, "Mark", "count = 1, save = 'marks.npy'").exits(125).says("`struct Mark` mixes types");
    assert!(!sandbox.path("x.png").exists() && !sandbox.path("marks.npy").exists());
}
