//! Tests of overload resolution and of the IR's form. What the functions compute is tested by running kernels.

use crate::builtin::NUMBERS;
use crate::signature::{self, Pattern, named_shape};
use crate::{Language, emit, find, is_builtin, resolve};
use wavegrind_ir::*;

fn language() -> Language {
    Language { version: 300, generic_address_space: true, ..Language::default() }
}

fn parse_type(text: &str) -> CType {
    if let Some((space, pointee)) = text.strip_suffix(" *").and_then(|text| text.split_once(' ')) {
        let spaces = [Space::Private, Space::Local, Space::Global, Space::Constant, Space::Generic];
        let space = spaces.into_iter().find(|known| known.name() == space).unwrap();
        return CType::pointer(parse_type(pointee), space, Qualifiers::default());
    }
    match (text, named_shape(text, &language())) {
        (_, Some((scalar, 1))) => CType::Scalar(scalar),
        (_, Some((scalar, width))) => CType::Vector(scalar, width),
        ("bool", _) => CType::Scalar(Scalar::Bool),
        ("void", _) => CType::Void,
        ("image2d_t", _) => CType::Image(ImageKind::D2, ImageAccess::ReadOnly),
        _ => panic!("unknown type {text}"),
    }
}

fn resolved(call: &str) -> Result<String, String> {
    let (name, args) = call.strip_suffix(')').unwrap().split_once('(').unwrap();
    let args: Vec<_> = args.split(", ").filter(|arg| !arg.is_empty()).map(parse_type).collect();
    resolve(name, &args, &language()).map(|overload| format!("{overload:?}"))
}

#[test]
fn calls_get_the_expected_overload() {
    for (call, expected) in [
        ("max(uint, int)", "uint(uint, uint)"),
        ("min(short, uchar)", "int(int, int)"),
        ("min(ulong, int)", "ulong(ulong, ulong)"),
        ("max(uchar, uchar)", "uchar(uchar, uchar)"),
        ("sqrt(int)", "float(float)"),
        ("pow(float, int)", "float(float, float)"),
        ("pow(double, int)", "double(double, double)"),
        ("pow(half, half)", "half(half, half)"),
        ("pow(float, double)", "double(double, double)"),
        ("clamp(float, int, int)", "float(float, float, float)"),
        ("clamp(float4, int, double)", "float4(float4, float, float)"),
        ("step(float, double2)", "double2(double, double2)"),
        ("select(double, double, int)", "double(double, double, long)"),
        ("select(float2, float2, uint2)", "float2(float2, float2, uint2)"),
        ("mad24(ulong, int, int)", "int(int, int, int)"),
        ("abs(bool)", "uint(int)"),
        ("isnan(double)", "int(double)"),
        ("isnan(half3)", "short3(half3)"),
        ("upsample(short2, ushort2)", "int2(short2, ushort2)"),
        ("shuffle(char8, uchar2)", "char2(char8, uchar2)"),
        ("atomic_add(local uint *, int)", "uint(local uint *, uint)"),
        ("atom_add(global long *, int)", "long(global long *, long)"),
        ("vload3(int, constant short *)", "short3(ulong, constant short *)"),
        ("vload_half(int, global ushort *)", "float(ulong, global ushort *)"),
        ("vstore2(int, int, global float *)", "void(float, ulong, global float *)"),
        ("frexp(float2, private int2 *)", "float2(float2, private int2 *)"),
        ("convert_uchar4_sat_rte(float4)", "uchar4(float4)"),
        ("as_float3(int4)", "float3(int4)"),
        ("to_local(generic int *)", "local int *(generic int *)"),
        ("read_imagef(image2d_t, int, int2)", "float4(read_only image2d_t, uint, int2)"),
        ("__builtin_sqrt(float)", "double(double)"),
        ("__builtin_modf(int, private double *)", "double(double, private double *)"),
    ] {
        assert_eq!(resolved(call).as_deref(), Ok(expected), "{call}");
    }
}

#[test]
fn calls_that_fit_nothing_are_refused() {
    for call in [
        "sqrt(int4)",
        "abs(float)",
        "max(int2, uint2)",
        "fmax(float2, float4)",
        "dot(float8, float8)",
        "cross(float2, float2)",
        "as_int(short)",
        "convert_int4(float2)",
        "vload4(int, global void *)",
        "vstore4(float4, int, constant float *)",
        "write_imagef(image2d_t, int2, float4)",
        "get_global_id()",
    ] {
        assert!(resolved(call).is_err(), "{call} gave {:?}", resolved(call));
    }
    assert_eq!(
        resolved("mul24(long2, long2)").unwrap_err(),
        "no overload of `mul24` takes (long2, long2); it is declared as `T mul24(T, T)`, \
         where T is int or uint, or a vector of 2, 3, 4, 8 or 16 of them"
    );
}

#[test]
fn names_that_only_resemble_built_ins_are_free() {
    let names = "vload vload1 vload5 vload04 vload4_rte convert_float_sat convert_size_t convert_image as_bool as_int1 \
                 native_tanh half_pow get_image atomic_float_add sub_group_sum work_group_size amd_ __builtin_";
    for name in names.split_whitespace() {
        assert!(!is_builtin(name, &language()), "{name}");
    }
    for name in ["atomic_load", "work_group_barrier", "ctz", "to_global"] {
        assert!(is_builtin(name, &language()) && !is_builtin(name, &Language::default()), "{name}");
    }
}

/// One name for each body, and several where names are made of parts.
const NAMES: &str = "get_work_dim get_global_id get_local_size get_enqueued_local_size get_global_linear_id
    get_local_linear_id get_sub_group_size get_max_sub_group_size get_num_sub_groups min clamp abs abs_diff add_sat
    sub_sat mad_sat hadd rhadd mad_hi mad24 rotate clz ctz popcount upsample native_divide half_recip fabs copysign
    nextafter fma nan rint round rsqrt fdim maxmag fract modf degrees mix step smoothstep sign sin pow pown ilogb
    frexp sincos remquo dot cross length distance normalize fast_distance fast_normalize any select bitselect shuffle
    shuffle2 islessgreater isordered isfinite isinf isnormal signbit convert_char_sat convert_ushort3_rtp
    convert_ulong_sat_rtn convert_int convert_half_rtz convert_float2_rtp convert_double_rtn as_char as_half2
    as_float3 as_uchar16 as_double async_work_group_copy async_work_group_strided_copy wait_group_events prefetch
    to_global get_fence vload3 vstore16 vload_half vloada_half3 vstore_half_rtz vstorea_half4 barrier
    work_group_barrier sub_group_barrier mem_fence atomic_work_item_fence atom_inc atomic_xchg atomic_cmpxchg
    atomic_min atomic_init atomic_load atomic_store_explicit atomic_exchange atomic_compare_exchange_strong
    atomic_compare_exchange_weak_explicit atomic_flag_test_and_set atomic_flag_clear_explicit
    atomic_fetch_max_explicit work_group_all work_group_broadcast work_group_scan_exclusive_min sub_group_any
    sub_group_non_uniform_all_equal sub_group_elect sub_group_broadcast sub_group_shuffle_xor
    sub_group_broadcast_first get_sub_group_gt_mask sub_group_ballot sub_group_inverse_ballot
    sub_group_ballot_bit_extract sub_group_ballot_inclusive_scan sub_group_ballot_find_msb sub_group_reduce_add
    sub_group_scan_exclusive_max sub_group_non_uniform_scan_exclusive_logical_and
    sub_group_non_uniform_scan_inclusive_mul sub_group_clustered_reduce_xor read_imagef read_imageh read_imageui
    write_imageh write_imagei get_image_array_size get_image_dim amd_pack amd_unpack2 amd_bytealign amd_lerp amd_sadhi
    amd_sad4 amd_msad amd_mqsad amd_bfm amd_bfe amd_median3 __builtin_expect __builtin_assume __builtin_memcpy
    __builtin_memset __builtin_labs __builtin_ffsl __builtin_bswap16 __builtin_bitreverse64 __builtin_rotateright8
    __builtin_mul_overflow __builtin_usub_overflow __builtin_inff __builtin_nanf16 __builtin_fabsf __builtin_isnan";

fn example(pattern: &Pattern, element: Scalar, width: u8) -> CType {
    match pattern {
        Pattern::Pointer { to, space, .. } => {
            CType::pointer(example(to, element, width), space.unwrap_or(Space::Generic), Qualifiers::default())
        }
        Pattern::Image { name, .. } => {
            let kind = ImageKind::ALL.into_iter().find(|kind| kind.type_name() == *name);
            CType::Image(kind.unwrap(), ImageAccess::ReadWrite)
        }
        Pattern::OfSize(size) if *size > element.size() => CType::Vector(element, (size / element.size()) as u8),
        Pattern::OfSize(size) => CType::Scalar(Scalar::integer(*size, false)),
        _ => pattern.instantiate(element, width).unwrap(),
    }
}

fn value_types(ty: &CType) -> Vec<Type> {
    match (ty, ty.shape()) {
        (_, Some((scalar, width))) => vec![scalar.value_type(); width.into()],
        (CType::Void, _) => Vec::new(),
        (CType::Event | CType::Sampler, _) => vec![Type::I32],
        _ => vec![Type::Ptr],
    }
}

fn emit_and_verify(name: &str, args: &[CType], language: &Language) -> Result<(), String> {
    let overload = resolve(name, args, language)?;
    assert_eq!(overload.params, args, "{name}");
    let function = Function::new(name.into(), Span::default(), &[], &value_types(&overload.result));
    let mut builder = Builder::new(function, language.target);
    let mut param = |ty| builder.function.add_param(builder.block, ty);
    let values: Vec<_> = args.iter().map(|arg| value_types(arg).into_iter().map(&mut param).collect()).collect();
    let results = emit(&overload, &mut builder, &values);
    builder.terminate(Terminator::Return(results.into()));
    verify_function(&Module { target: language.target, ..Module::default() }, &builder.function)
}

/// What follows `__builtin_amdgcn_`. gfx1030 has those before `permlane64`, and gfx1201 the rest.
const AMDGCN_NAMES: &str = "readfirstlane readlane ds_bpermute ds_permute ds_swizzle mbcnt_hi ballot_w32 ballot_w64
    read_exec read_exec_hi uicmp sicmpl fcmpf mov_dpp update_dpp mov_dpp8 permlanex16 sbfe perm cvt_pk_i16 cvt_pk_u16
    sdot2 udot4 sdot8 alignbit qsad_pk_u16_u8 sinf logf fmed3f cvt_pkrtz fdot2 rcp rsqf ldexp frexp_mantf frexp_exp fract
    class classf s_sleep s_barrier wave_barrier s_waitcnt fence wavefrontsize workgroup_size_y grid_size_z
    ds_faddf permlane64 global_atomic_fadd_f32 permlane16_var sudot4";

#[test]
fn amds_instructions_emit_valid_ir() {
    let (older, newer) = AMDGCN_NAMES.split_at(AMDGCN_NAMES.find("permlane64").unwrap());
    for (card, names) in [("gfx1030", older), ("gfx1201", newer)] {
        let target = Target { wavefront_width: 32, ..Target::default() };
        let language = Language { processor: crate::Processor::parse(card), target, ..language() };
        names.split_whitespace().for_each(|name| verify_overloads(&format!("__builtin_amdgcn_{name}"), &language));
    }
}

#[test]
fn every_overload_emits_valid_ir() {
    for (name, address_bits) in NAMES.split_whitespace().flat_map(|name| [(name, 32), (name, 64)]) {
        let language = Language { target: Target { address_bits, ..Target::default() }, ..language() };
        verify_overloads(name, &language);
    }
}

fn verify_overloads(name: &str, language: &Language) {
    let builtin = find(name, language).unwrap_or_else(|| panic!("{name} is missing"));
    let types = if name.starts_with("as_") { NUMBERS } else { builtin.types };
    for form in signature::parse(&builtin.signature, language) {
        for (&element, &width) in types.iter().flat_map(|ty| builtin.widths.iter().map(move |width| (ty, width))) {
            let args: Vec<_> = form.params.iter().map(|param| example(param, element, width)).collect();
            assert_eq!(emit_and_verify(name, &args, language), Ok(()), "{name}{args:?}");
        }
    }
}
