//! Build, compile and link options.

use wavegrind_ir::FloatOptions;
use wavegrind_source::Warnings;

/// Options that are valid and change nothing here: results never depend on optimisation.
const WITHOUT_EFFECT: &[&str] = &[
    "-cl-mad-enable",
    "-cl-no-subgroup-ifp",
    "-cl-strict-aliasing",
    "-fbin-amdil",
    "-fbin-exe",
    "-fbin-llvmir",
    "-fbin-source",
    "-fno-bin-amdil",
    "-fno-bin-exe",
    "-fno-bin-llvmir",
    "-fno-bin-source",
    "-fno-alias",
    "-fno-unroll-loops",
    "-funroll-loops",
    "-frontend=edg",
    "-g",
    "-g0",
    "-legacy",
    "-O",
    "-O1",
    "-O2",
    "-O3",
    "-O4",
    "-O5",
    "-Os",
];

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

/// The options of `clBuildProgram`, `clCompileProgram` or `clLinkProgram`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub macros: Vec<MacroOption>,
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
        let mut options = Self::default();
        let mut words = split(text)?.into_iter().flat_map(unwrap_forwarded);
        while let Some(word) = words.next() {
            let Some(flag @ ("-D" | "-U" | "-I")) = word.get(..2) else {
                options.set(&word)?;
                continue;
            };
            let value = match &word[2..] {
                "" => words.next().ok_or_else(|| OptionError::MissingValue(word.clone()))?,
                attached => attached.to_owned(),
            };
            match flag {
                "-I" => options.include_dirs.push(value),
                "-U" => options.macros.push(MacroOption::Undefine(value)),
                _ => {
                    let (name, body) = value.split_once('=').unwrap_or((&value, "1"));
                    options.macros.push(MacroOption::Define(name.into(), body.into()));
                }
            }
        }
        Ok(options)
    }

    /// What they allow a device's compiler, with the options that others imply.
    pub(crate) fn float_options(&self) -> FloatOptions {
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
            _ if WITHOUT_EFFECT.contains(&word) || word.starts_with("-W") || word.starts_with("-save-temps") => {}
            _ => {
                let version = word.strip_prefix("-cl-std=").ok_or_else(|| OptionError::Unknown(word.into()))?;
                self.version = Some(parse_version(version)?);
            }
        }
        Ok(())
    }
}

/// `-Wf,A,B` and `-Wp,A,B` hand `A` and `B` to the front end and the preprocessor. They are no options about warnings.
fn unwrap_forwarded(word: String) -> Vec<String> {
    match word.strip_prefix("-Wf,").or(word.strip_prefix("-Wp,")) {
        Some(forwarded) => forwarded.split([',', ' ']).filter(|part| !part.is_empty()).map(String::from).collect(),
        None => vec![word],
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

/// Splits as drivers do, not as a shell does: `-DLETTER='a'` keeps its quotes, and `#` starts no comment.
fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quoted = false;
    let mut chars = text.chars().peekable();
    while let Some(next) = chars.next() {
        match next {
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            '\\' => word.get_or_insert_default().push(chars.next_if(|c| matches!(c, '"' | ' ')).unwrap_or('\\')),
            _ if next.is_ascii_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(next),
        }
    }
    words.extend(word);
    if quoted { Err(OptionError::OpenQuote) } else { Ok(words) }
}
