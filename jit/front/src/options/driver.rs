//! The options that AMD's drivers know, and how they read them. The source is `OPTIONS.def` and `options.cpp` in ROCm/clr.

use crate::Compiler;
use wavegrind_ir::{Departure, DepartureKind, Span};

/// `-NAME`
const FLAGS: &str = "Werror binary_is_spirv cl-denorms-are-zero cl-fast-relaxed-math cl-finite-math-only \
    cl-fp32-correctly-rounded-divide-sqrt cl-internal-kernel cl-kernel-arg-info cl-mad-enable cl-no-signed-zeros \
    cl-opt-disable cl-single-precision-constant cl-strict-aliasing cl-uniform-work-group-size \
    cl-unsafe-math-optimizations create-library enable-link-options fe-gen-spirv force-wave-size-32 force-wgp-mode g \
    kernel-cache kernel-cache-enforce-miss kernel-cache-wipe legacy m32 m64 print-compile-phases round-trip-spirv \
    sc-dev-format sc-xnack-iommu time unroll-allow-partial use-debugil verify-hwspir verify-lwspir w xnack";

/// `-fNAME` and `-fno-NAME`
const SWITCHES: &str = "aa-for-barrier alias bin-amdil bin-as bin-bif30 bin-cg bin-disasm bin-encrypt bin-exe bin-gpu64 \
    bin-hsail bin-llvmir bin-source bin-spir c99-inline debug-call debug-linker def-res-id disable-avx enable-dump \
    fma-enable force-jit force-llvm inline lib-no-inline macro-call mad-enable multi-level-call only-bin-source \
    per-pointer-uav sc-bias-schedule-to-minimize-insts sc-bias-schedule-to-minimize-regs sc-disable-loop-unroll \
    sc-disable-merge-memory sc-keep-calls sc-live-sched sc-min-reg-schedule sc-post-ra-sched sc-schedule-no-reorder \
    sc-selective-inline sc-use-buffer-for-hsa-global sc-use-mubuf stack-uav use-jit user-no-inline";

/// `-mNAME` and `-mno-NAME`
const MACHINE_SWITCHES: &str = "fast-fma fast-fmaf image-support small-global-objects";

/// `-NAME=NUMBER`. The names that start with a dash are long forms of others.
const NUMBERS: &str = "SRAE-threshold aa apt bfo dump-flags ebb fdiv2fmul ilcth ilkth ilsth licm limit-scalar-registers \
    limit-vector-registers liveness lower-atomics lower-pipe-builtins mem2reg memcombine-max-vec-gen prt-opt-liveness \
    scopt scras set-lds set-scalar-registers set-vector-registers slc srt stack-alignment unroll-count \
    unroll-threshold wokth -ap-threshold -inline-cost-threshold -inline-kernel-size-threshold -inline-size-threshold \
    -sc-opt-level -sc-si-opt-reg-alloc-strategy -simplifylibcall -sr-threshold -waves-opt-kernel-threshold";

/// `-NAME=TEXT`
const TEXTS: &str = "buildlog cl-std dump-prefix fsanitize just-kernel kernel spir-std wgs";

/// `-NAME` or `-NAME=TEXT`
const OPTIONAL_TEXTS: &str = "be cg cl fe frontend fuse-native h -help save-temps save-temps-all use-link use-opt";

/// Each is followed at once by a list.
const FORWARDERS: [&str; 3] = ["Wf,", "Wb,", "Wh,"];

/// What a released driver knows, and refuses.
const INTERNAL: &str = "aa-for-barrier bin-gpu64 bin-hsail bin-spir c99-inline debug-linker inline \
    limit-scalar-registers limit-vector-registers sc-dev-format set-lds set-scalar-registers set-vector-registers";

const AFTER_CATALYST: &str = "Wh, binary_is_spirv code-object-version fe-gen-spirv force-wave-size-32 force-wgp-mode \
    fsanitize kernel-cache kernel-cache-enforce-miss kernel-cache-wipe legacy lower-pipe-builtins round-trip-spirv \
    sc-live-sched sc-post-ra-sched sc-xnack-iommu xnack";

const FOR_LIBRARIES: &str = "create-library enable-link-options";

const FOR_LINKING: &str = "Wb, cl-denorms-are-zero cl-fast-relaxed-math cl-finite-math-only cl-no-signed-zeros \
    cl-uniform-work-group-size cl-unsafe-math-optimizations debug-call def-res-id ilcth ilkth ilsth lib-no-inline \
    macro-call multi-level-call save-temps-all stack-uav user-no-inline wokth -inline-cost-threshold \
    -inline-kernel-size-threshold -inline-size-threshold -waves-opt-kernel-threshold";

/// What `-x` may name.
pub(super) const LANGUAGES: [&str; 3] = ["clc", "clc++", "spir"];

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// The name of a well-formed option of one word. It is not for `-D` and `-I`.
pub(super) fn name_of(word: &str) -> Option<&str> {
    let word = word.strip_prefix('-')?;
    if let Some(forwarder) = FORWARDERS.into_iter().find(|&forwarder| word.starts_with(forwarder)) {
        return (word != forwarder).then_some(forwarder);
    }
    let Some((name, value)) = word.split_once('=') else {
        let is_level = matches!(word.strip_prefix('O'), Some("" | "0" | "1" | "2" | "3" | "4" | "5" | "s" | "g"));
        let is_plain = is_level || lists(FLAGS, word) || lists(OPTIONAL_TEXTS, word);
        return is_plain.then_some(word).or(switch(word, 'f', SWITCHES)).or(switch(word, 'm', MACHINE_SWITCHES));
    };
    let fits = match name {
        "code-object-version" => matches!(value, "4" | "5"),
        _ if lists(NUMBERS, name) => is_number(value),
        _ => !value.is_empty() && (lists(TEXTS, name) || lists(OPTIONAL_TEXTS, name)),
    };
    fits.then_some(name)
}

fn switch<'w>(word: &'w str, letter: char, list: &str) -> Option<&'w str> {
    let name = word.strip_prefix(letter)?;
    Some(name.strip_prefix("no-").unwrap_or(name)).filter(|name| lists(list, name))
}

fn is_number(text: &str) -> bool {
    text.strip_prefix("0x").map_or(text.parse::<i64>().is_ok(), |digits| u32::from_str_radix(digits, 16).is_ok())
}

/// An option as the driver cuts it out of the string.
struct Given<'t> {
    /// `-D`, `-I`, `-x` or `-o` with its value, or else one word.
    text: &'t str,
    /// `None` if the driver does not know it.
    name: Option<&'t str>,
}

/// Only spaces separate options, and only a value that starts with a quote may hold one.
fn cut(text: &str) -> (Given<'_>, &str) {
    let word_end = |start: usize| text[start..].find(' ').map_or(text.len(), |length| start + length);
    let word = &text[..word_end(0)];
    let separate = ["-D", "-I"].into_iter().find(|flag| word.starts_with(flag));
    let separate = separate.or(["-x", "-o"].into_iter().find(|&flag| flag == word));
    let name = separate.map(|flag| &flag[1..]).or_else(|| name_of(word));
    let value_start = match (separate, name) {
        (Some(flag), _) => text.len() - text[flag.len()..].trim_start_matches(' ').len(),
        (_, Some(name)) if FORWARDERS.contains(&name) => 1 + name.len(),
        _ => word.find('=').map_or(0, |at| at + 1),
    };
    let closing = text[value_start..].strip_prefix('"').and_then(|inside| inside.find('"'));
    let after_value = closing.map(|length| value_start + length + 2);
    let end = word_end(after_value.unwrap_or(value_start));
    let name = name.filter(|_| after_value.is_none_or(|after| after == end));
    (Given { text: &text[..end], name }, &text[end..])
}

fn given(mut text: &str) -> impl Iterator<Item = Given<'_>> {
    std::iter::from_fn(move || {
        let (option, rest) = cut(Some(text.trim_start_matches(' ')).filter(|text| !text.is_empty())?);
        text = rest;
        Some(option)
    })
}

fn refusal(reason: String, help: &'static str) -> Departure {
    Departure { kind: DepartureKind::Refused, span: Span::default(), reason, help }
}

impl Given<'_> {
    fn refusal(&self, compiler: Compiler) -> Option<Departure> {
        let shown = self.text.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t");
        let is_known = |name| !lists(INTERNAL, name) && (compiler == Compiler::Rocm || !lists(AFTER_CATALYST, name));
        // A value may end in any white space, which the compiler then ignores.
        let checked = if self.name.is_some() { self.text.trim_end() } else { self.text };
        let (fault, help) = match self.name {
            _ if checked.contains(['\n', '\r', '\t']) => ("does not split", "separate the options with spaces alone"),
            None if !self.text.starts_with('-') => ("finds no option in", "quote a whole value, as in -D \"NAME=a b\""),
            name if !name.is_some_and(is_known) => ("refuses the option", "leave it out for AMD's devices"),
            _ if compiler == Compiler::Catalyst => return None,
            Some("D") if self.text.contains("=\\\"") => ("keeps the backslashes in", "write the quotes with none"),
            Some("Wf,") if self.text["-Wf,".len()..].contains([',', ' ']) => {
                ("hands its compiler only one option for", "give each its own -Wf,")
            }
            _ => return None,
        };
        Some(refusal(format!("the driver {fault} '{shown}'"), help))
    }
}

/// Why the driver would refuse these options of a build or a compilation.
pub(crate) fn compile_refusal(text: &str, compiler: Compiler) -> Option<Departure> {
    given(text).find_map(|option| option.refusal(compiler)).or_else(|| {
        let version = given(text).filter(|option| option.name == Some("cl-std")).last();
        let is_version_1_2 = version.is_none_or(|option| option.text == "-cl-std=CL1.2");
        let asks_for_uniform = given(text).any(|option| option.name == Some("cl-uniform-work-group-size"));
        (is_version_1_2 && asks_for_uniform).then(|| {
            let reason = "the driver refuses '-cl-uniform-work-group-size' in OpenCL C 1.2".into();
            refusal(reason, "leave it out: groups are always uniform there")
        })
    })
}

/// Why the driver would refuse these options of `clLinkProgram`.
pub fn link_refusal(text: &str, compiler: Compiler) -> Option<Departure> {
    compile_refusal(text, compiler).or_else(|| {
        let is_library = given(text).next()?.name.is_some_and(|name| lists(FOR_LIBRARIES, name));
        let allowed = if is_library { FOR_LIBRARIES } else { FOR_LINKING };
        let misplaced = given(text).find(|option| !option.name.is_some_and(|name| lists(allowed, name)))?;
        Some(refusal(format!("the driver refuses '{}' in this link", misplaced.text), "give it to clCompileProgram"))
    })
}
