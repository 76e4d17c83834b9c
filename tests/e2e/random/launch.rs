//! How a generated kernel is launched: by the hosts that `launches.h` describes, by the interpreter and by a launch file.

use super::kernel::Kernel;
use crate::interpreter::Launch;
use std::path::{Path, PathBuf};
use wavegrind_interpreter::Error;
use wavegrind_ir::Module;

pub const PRELUDE: &str = include_str!("prelude.cl");
/// The size of its `record`.
const RECORD_WORDS: usize = 10;
/// Far more instructions than any work-item runs.
const INTERPRETER_FUEL: u64 = 100_000_000;

/// The contents of `in` and `other`: numbers of every magnitude. `in[0]` is 1.
pub fn inputs() -> [[u32; 256]; 2] {
    let word = |index: usize| (index as u32).wrapping_mul(2_654_435_761).wrapping_add(1) >> (index % 29);
    [0, 256].map(|start| std::array::from_fn(|index| word(start + index)))
}

impl Kernel {
    fn items(&self) -> u32 {
        self.global.iter().product()
    }

    /// `prelude.cl` gives the layout of `out`.
    fn out_words(&self) -> u32 {
        10 * self.items() + 1
    }

    /// Its line of the file `launches`.
    pub fn launch_line(&self) -> String {
        let Self { seed, global, local, narrow_argument, wide_argument, .. } = self;
        let sizes = format!("{} {} {} {}", global[0], global[1], local[0], local[1]);
        format!("k_{seed} {sizes} {narrow_argument} {wide_argument} {}\n", self.out_words())
    }

    /// Runs it on the interpreter, and gives the line that a host would print. The module has the kernel.
    pub fn interpret(&self, module: &Module) -> Result<String, Error> {
        let mut launch = Launch::new(module, &self.global, &self.local);
        let out = launch.buffer(&vec![0; self.out_words() as usize]);
        let records = launch.buffer(&vec![0; RECORD_WORDS * self.items() as usize]);
        let no_offers = 0;
        let [first_input, second_input] = inputs().map(|words| launch.buffer(&words));
        let buffers = [out, records, no_offers, first_input, second_input];
        let numbers = [self.narrow_argument.into(), self.wide_argument, self.wide_argument];
        launch.run(&format!("k_{}", self.seed), &[&buffers[..], &numbers].concat(), INTERPRETER_FUEL)?;
        let words = Vec::from_iter(launch.words(out, self.out_words()).iter().map(|word| format!("{word:x}")));
        Ok(words.join(" ") + "\n")
    }

    /// Saves the kernel with a launch file that expects a line of a host's output, and returns that file's path.
    pub fn save(&self, folder: &Path, expected: &str) -> PathBuf {
        let Self { seed, source, global, local, narrow_argument, wide_argument, .. } = self;
        let expected = Vec::from_iter(expected.split(' ').map(|word| u32::from_str_radix(word, 16).unwrap()));
        let [first_input, second_input] = inputs();
        let lines = [
            format!("version = 1\nsource = 'random-{seed}.cl'\noptions = '-w'\nglobal = {global:?}\nlocal = {local:?}"),
            format!("[args]\nn = {narrow_argument}\nwide = '{wide_argument}'\nsame = '{wide_argument}'"),
            format!("records.count = {}\noffers = 'null'", self.items()),
            format!("in.values = {first_input:?}\nother.values = {second_input:?}"),
            format!("out = {{ count = {}, fill = 0, expect = {expected:?} }}\n", self.out_words()),
        ];
        let path = folder.join(format!("random-{seed}.toml"));
        std::fs::write(&path, lines.join("\n")).unwrap();
        std::fs::write(path.with_extension("cl"), format!("{PRELUDE}\n{source}")).unwrap();
        path
    }
}
