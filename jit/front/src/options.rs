//! Build, compile and link options.

mod driver;
mod words;

pub(crate) use driver::compile_refusal;
pub use driver::link_refusal;
use wavegrind_ir::FloatOptions;
use wavegrind_source::Warnings;
use words::Word;

/// Options of the specification and of other drivers, which AMD's do not know. They change nothing here.
const FOREIGN: [&str; 4] = ["-cl-no-subgroup-ifp", "-fno-unroll-loops", "-funroll-loops", "-g0"];

/// Why an option string is invalid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("unknown option '{0}'")]
    Unknown(String),
    #[error("option '{0}' needs a value")]
    MissingValue(String),
    #[error("'{0}' is not a version of OpenCL C; use CL1.0, CL1.1, CL1.2, CL2.0 or CL3.0")]
    UnknownVersion(String),
    #[error("the options have an opening quote with no closing one")]
    OpenQuote,
}

/// A `-D` or `-U` option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// A name, with its parameters if it has any, and a body.
    Define(String, String),
    Undefine(String),
}

impl MacroOption {
    /// From `NAME` or `NAME=BODY`.
    fn define(definition: &str) -> Self {
        let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
        Self::Define(name.into(), body.into())
    }

    pub(crate) fn name(&self) -> &str {
        let (Self::Define(name, _) | Self::Undefine(name)) = self;
        name
    }
}

/// The options of `clBuildProgram`, `clCompileProgram` or `clLinkProgram`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// As they were given.
    pub text: String,
    pub macros: Vec<MacroOption>,
    /// For each of those that has kept its double quotes: its index, and what it would be with none.
    pub without_quotes: Vec<(usize, MacroOption)>,
    pub include_dirs: Vec<String>,
    /// From `-cl-std`, as `__OPENCL_C_VERSION__` spells it: 120 for 1.2.
    pub version: Option<u32>,
    pub warnings: Warnings,
    pub single_precision_constant: bool,
    pub denorms_are_zero: bool,
    pub fast_relaxed_math: bool,
    pub finite_math_only: bool,
    pub unsafe_math: bool,
    pub no_signed_zeros: bool,
    pub correctly_rounded_divide_sqrt: bool,
    pub uniform_work_group_size: bool,
    pub kernel_arg_info: bool,
    /// It changes no result here, but another compiler then inlines nothing.
    pub is_unoptimised: bool,
    /// Valid only for linking.
    pub create_library: bool,
    /// Valid only with `create_library`.
    pub enable_link_options: bool,
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        let mut options = Self { text: text.into(), ..Self::default() };
        let mut words = words::split(text)?.into_iter();
        while let Some(word) = words.next() {
            match &*word.plain {
                flag @ ("-D" | "-U" | "-I" | "-x" | "-o") => {
                    let value = words.next().ok_or_else(|| OptionError::MissingValue(flag.into()))?;
                    options.set_value(flag, &value, 0)?;
                }
                plain => match plain.get(..2) {
                    Some(flag @ ("-D" | "-U" | "-I")) => options.set_value(flag, &word, flag.len())?,
                    _ => options.set(plain)?,
                },
            }
        }
        Ok(options)
    }

    /// The value starts at this byte of the word.
    fn set_value(&mut self, flag: &str, word: &Word, start: usize) -> Result<(), OptionError> {
        let value = &word.plain[start..];
        match flag {
            "-I" => self.include_dirs.push(value.into()),
            "-U" => self.macros.push(MacroOption::Undefine(value.into())),
            "-D" => {
                let quoted = word.quoted_definition(start);
                self.without_quotes.extend(quoted.map(|_| (self.macros.len(), MacroOption::define(value))));
                self.macros.push(MacroOption::define(quoted.unwrap_or(value)));
            }
            "-x" if !driver::LANGUAGES.contains(&value) => return Err(OptionError::Unknown(format!("-x {value}"))),
            _ => {}
        }
        Ok(())
    }

    /// What they allow a device's compiler, with the options that others imply.
    pub fn float_options(&self) -> FloatOptions {
        let unsafe_math = self.unsafe_math || self.fast_relaxed_math;
        FloatOptions {
            unsafe_math,
            finite_math_only: self.finite_math_only,
            no_signed_zeros: self.no_signed_zeros || unsafe_math,
            denorms_are_zero: self.denorms_are_zero || unsafe_math,
            correctly_rounded_divide_sqrt: self.correctly_rounded_divide_sqrt,
        }
    }

    fn set(&mut self, word: &str) -> Result<(), OptionError> {
        match word {
            "-w" => self.warnings = Warnings::Hide,
            "-Werror" if self.warnings != Warnings::Hide => self.warnings = Warnings::AreErrors,
            "-cl-single-precision-constant" => self.single_precision_constant = true,
            "-cl-fast-relaxed-math" => (self.fast_relaxed_math, self.finite_math_only) = (true, true),
            "-cl-denorms-are-zero" => self.denorms_are_zero = true,
            "-cl-finite-math-only" => self.finite_math_only = true,
            "-cl-unsafe-math-optimizations" => self.unsafe_math = true,
            "-cl-no-signed-zeros" | "-cl-no-signed-zeroes" => self.no_signed_zeros = true,
            "-cl-fp32-correctly-rounded-divide-sqrt" => self.correctly_rounded_divide_sqrt = true,
            "-cl-uniform-work-group-size" => self.uniform_work_group_size = true,
            "-cl-opt-disable" | "-O0" => self.is_unoptimised = true,
            "-cl-kernel-arg-info" => self.kernel_arg_info = true,
            "-create-library" => self.create_library = true,
            "-enable-link-options" => self.enable_link_options = true,
            "-mfast-fma" => self.macros.push(MacroOption::define("FP_FAST_FMA")),
            "-mfast-fmaf" => self.macros.push(MacroOption::define("FP_FAST_FMAF")),
            "-mno-image-support" => self.macros.push(MacroOption::Undefine("__IMAGE_SUPPORT__".into())),
            _ if let Some(version) = word.strip_prefix("-cl-std=") => self.version = Some(parse_version(version)?),
            // A card then computes `sin` as roughly as `native_sin`.
            _ if driver::name_of(word) == Some("fuse-native") => self.unsafe_math = true,
            // Results never depend on optimisation, and no files are written.
            _ if driver::name_of(word).is_some() || FOREIGN.contains(&word) => {}
            _ if word.starts_with("-W") || word.starts_with("-save-temps") => {}
            _ => return Err(OptionError::Unknown(word.into())),
        }
        Ok(())
    }
}

fn parse_version(name: &str) -> Result<u32, OptionError> {
    match name.to_ascii_uppercase().as_str() {
        "CL" | "CL1.0" => Ok(100),
        "CL1.1" => Ok(110),
        "CL1.2" => Ok(120),
        "CL2.0" => Ok(200),
        "CL3.0" => Ok(300),
        _ => Err(OptionError::UnknownVersion(name.into())),
    }
}
