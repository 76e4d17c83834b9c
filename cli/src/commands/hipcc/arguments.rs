//! Sorts a command line of hipcc's into what each run of clang gets.

use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// In these lists, a final `*` stands for any text.
///
/// Options whose value is the next argument.
const WITH_VALUE: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-L",
    "-l",
    "-o",
    "-x",
    "-u",
    "-z",
    "-T",
    "-B",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "-target",
    "-mllvm",
    "--param",
    "-rpath",
    "-Xclang",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-Xarch_host",
    "-Xarch_device",
    "-Xoffload-linker",
    "--offload-arch",
];
const FOR_LINKER: &[&str] = &[
    "-l*",
    "-L*",
    "-Wl,*",
    "-Xlinker",
    "-u",
    "-z",
    "-T",
    "-rpath",
    "-shared",
    "-static*",
    "-rdynamic",
    "-pie",
    "-no-pie",
    "-s",
];
/// These tune or find AMD's own compiler and libraries.
const IGNORED: &[&str] = &[
    "-lamdhip64",
    "--hip-link",
    "--hip-path=*",
    "--hip-version=*",
    "--hip-device-lib*",
    "--rocm-*",
    "--offload-compress",
    "--offload-new-driver",
    "-parallel-jobs=*",
    "-mllvm",
    "-Xoffload-linker",
    "-mcode-object-version=*",
    "-mcumode",
    "-mno-cumode",
    "-munsafe-fp-atomics",
    "-mno-unsafe-fp-atomics",
    "-mxnack",
    "-mno-xnack",
    "-mno-wavefrontsize64",
    "-fno-gpu-rdc",
    "--cuda-host-only",
    "--offload-host-only",
    "-nogpulib",
    "--rtlib=compiler-rt",
    "-unwindlib=libgcc",
];
/// The device's side is compiled as it is written, with its files' real paths.
const FOR_HOST_ONLY: &[&str] = &[
    "-O*",
    "-g*",
    "-m*",
    "-v",
    "-pg",
    "--coverage",
    "-save-temps*",
    "--save-temps*",
    "-fsanitize*",
    "-flto*",
    "-fprofile*",
    "-fcoverage*",
    "-ftest-coverage",
    "-fstack-*",
    "-fcf-protection*",
    "-ftrivial-auto-var-init*",
    "-ffast-math",
    "-ffinite-math-only",
    "-funsafe-math-optimizations",
    "-ffp-*",
    "-ffile-prefix-map=*",
    "-fdebug-*",
    "-fuse-ld=*",
    "-emit-llvm",
    "-Wa,*",
    "-Xassembler",
];
const REFUSED: &[&str] = &["--genco", "--cuda-device-only", "--offload-device-only", "-mwavefrontsize64"];
const ARCHITECTURE: [&str; 3] = ["--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch="];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Goal {
    #[default]
    Link,
    Archive,
    /// An object, or the host's assembly.
    Compile,
    /// Or anything else that needs no code for the device.
    Preprocess,
    Version,
    PrintRoot,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Hip,
    /// As `-x` calls it.
    Other(&'static str),
}

pub enum Input {
    Source(PathBuf, Language),
    /// For the linker.
    File(PathBuf),
    LinkerOption(OsString),
}

#[derive(Default)]
pub struct Arguments {
    pub goal: Goal,
    pub output: Option<PathBuf>,
    /// In their order, which matters to the linker.
    pub inputs: Vec<Input>,
    pub host_options: Vec<OsString>,
    pub device_options: Vec<OsString>,
    /// `-MD` and its kin.
    pub dependency_options: Vec<OsString>,
    /// Without their features: `gfx90a`.
    pub architectures: Vec<String>,
    pub is_relocatable: bool,
}

impl Input {
    pub fn source(&self) -> Option<(&Path, Language)> {
        if let Self::Source(path, language) = self { Some((path, *language)) } else { None }
    }

    pub fn is_file(&self) -> bool {
        !matches!(self, Self::LinkerOption(_))
    }
}

fn is_among(option: &str, patterns: &[&str]) -> bool {
    patterns
        .iter()
        .any(|pattern| pattern.strip_suffix('*').map_or(option == *pattern, |start| option.starts_with(start)))
}

/// The words in the file that `@FILE` names, or else the word itself.
fn expand(word: OsString) -> Result<Vec<OsString>> {
    let Some(path) = word.to_str().and_then(|word| word.strip_prefix('@')) else { return Ok(vec![word]) };
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let words = shlex::split(&text).with_context(|| format!("a quotation in {path} has no end"))?;
    Ok(words.into_iter().map(OsString::from).collect())
}

impl Language {
    /// `None` leaves it to each file's name.
    fn named(name: &str) -> Result<Option<Self>> {
        let others = ["c", "c++", "assembler", "assembler-with-cpp", "c-header", "c++-header"];
        match name {
            "none" => Ok(None),
            "hip" | "cu" | "cuda" => Ok(Some(Self::Hip)),
            _ => Ok(Some(Self::Other(
                others.into_iter().find(|own| *own == name).with_context(|| format!("-x {name} is not supported"))?,
            ))),
        }
    }

    /// As to hipcc, all C++ is HIP. `None` for what is no source.
    fn of(path: &Path, stated: Option<Self>) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        match name.rsplit('.').next()? {
            "o" | "a" | "so" => None,
            _ if name.contains(".so.") => None,
            _ if stated.is_some() => stated,
            "hip" | "cu" | "cpp" | "cxx" | "cc" | "c++" | "C" => Some(Self::Hip),
            "c" => Some(Self::Other("c")),
            "s" => Some(Self::Other("assembler")),
            "S" => Some(Self::Other("assembler-with-cpp")),
            _ => None,
        }
    }
}

impl Arguments {
    pub fn parse(words: Vec<OsString>) -> Result<Self> {
        let mut arguments = Self::default();
        let mut language = None;
        let mut words = words.into_iter().map(expand).collect::<Result<Vec<_>>>()?.into_iter().flatten();
        while let Some(word) = words.next() {
            let option = word.to_string_lossy().into_owned();
            let missing = || format!("{option} lacks its value");
            let value = WITH_VALUE.contains(&&*option).then(|| words.next().with_context(missing)).transpose()?;
            match (&*option, value) {
                ("-x", Some(name)) => language = Language::named(&name.to_string_lossy())?,
                (_, None) if let Some(name) = option.strip_prefix("-x") => language = Language::named(name)?,
                ("-", _) => bail!("a source cannot come from standard input"),
                (_, None) if !option.starts_with('-') => arguments.add_file(word.into(), language),
                (_, value) => arguments.add_option(&option, word, value)?,
            }
        }
        Ok(arguments)
    }

    fn add_file(&mut self, path: PathBuf, stated: Option<Language>) {
        let is_runtime = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libamdhip64.so"));
        match Language::of(&path, stated) {
            Some(language) => self.inputs.push(Input::Source(path, language)),
            None if is_runtime => {}
            None => self.inputs.push(Input::File(path)),
        }
    }

    fn add_option(&mut self, option: &str, word: OsString, value: Option<OsString>) -> Result<()> {
        let whole = [word].into_iter().chain(value.clone());
        match option {
            "-o" => self.output = value.map(PathBuf::from),
            "--version" => self.goal = Goal::Version,
            "--print-root" => self.goal = Goal::PrintRoot,
            "--emit-static-lib" => self.goal = Goal::Archive,
            "-fgpu-rdc" => self.is_relocatable = true,
            "-Xarch_host" => self.host_options.extend(value),
            "-Xarch_device" => {
                self.device_options.extend(value.filter(|own| !is_among(&own.to_string_lossy(), FOR_HOST_ONLY)))
            }
            "--offload-arch" => self.add_architectures(&value.unwrap_or_default().to_string_lossy()),
            "-c" | "-S" | "-E" | "-M" | "-MM" | "-fsyntax-only" => {
                let needs_code = matches!(option, "-c" | "-S") && self.goal != Goal::Preprocess;
                self.goal = if needs_code { Goal::Compile } else { Goal::Preprocess };
                self.host_options.extend(whole);
            }
            _ if let Some(list) = ARCHITECTURE.iter().find_map(|start| option.strip_prefix(start)) => {
                self.add_architectures(list)
            }
            _ if let Some(path) = option.strip_prefix("-o") => self.output = Some(path.into()),
            _ if is_among(option, REFUSED) => bail!("{option} is not supported"),
            _ if is_among(option, IGNORED) => {}
            _ if is_among(option, FOR_LINKER) => self.inputs.extend(whole.map(Input::LinkerOption)),
            _ if is_among(option, &["-M*", "-Wp,-M*"]) => self.dependency_options.extend(whole),
            _ if is_among(option, FOR_HOST_ONLY) => self.host_options.extend(whole),
            _ => {
                self.device_options.extend(whole.clone());
                self.host_options.extend(whole);
            }
        }
        Ok(())
    }

    fn add_architectures(&mut self, list: &str) {
        let chips = list.split([',', ';']).filter_map(|name| name.split(':').next());
        self.architectures.extend(chips.filter(|chip| !matches!(*chip, "" | "native")).map(String::from));
    }
}
