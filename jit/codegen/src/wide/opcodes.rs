//! The vector instructions that programs are made of.

use crate::width::Width;
use iced_x86::Code;

/// Which operands an instruction has. The last input may lie in memory, unless a comment says otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// Its two inputs may change places.
    Commutative,
    /// The result takes the first input's register.
    Tied,
    /// Its one input is a register.
    OfRegister,
    /// It reads the lower half of its input.
    Widening,
    /// It reads the first 128 bits.
    Broadcasting,
    /// It writes the lower half of its result.
    Narrowing,
    /// Its one input is a register, of which it gives a half.
    Extracting,
    /// It reads the lower half of its second input.
    Inserting,
    /// AVX-512 gives a mask, which this instruction turns into lanes.
    Comparing(Code),
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $name:ident: $form:expr, $avx2:ident, $avx512:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($(#[$doc])* $name),*
        }

        impl Opcode {
            pub fn form(self) -> Form {
                use Form::*;
                match self {
                    $(Self::$name => $form),*
                }
            }

            pub fn code(self, width: Width) -> Code {
                match self {
                    $(Self::$name => width.choose(Code::$avx2, Code::$avx512)),*
                }
            }
        }
    };
}

pub const WORDS_OF_MASK: Code = Code::EVEX_Vpmovm2d_zmm_kr;
const PAIRS_OF_MASK: Code = Code::EVEX_Vpmovm2q_zmm_kr;

opcodes! {
    Copy: Plain, VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_zmm_k1z_zmmm512;
    And: Commutative, VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32;
    /// It inverts the first input.
    AndNot: Plain, VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32;
    Or: Commutative, VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32;
    Xor: Commutative, VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32;
    /// The first input where the third is 0, and else the second. All are registers.
    Blend: Plain, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, INVALID;
    /// Its immediate is a truth table.
    Ternary: Tied, INVALID, EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8;

    Add32: Commutative, VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32;
    Add64: Commutative, VEX_Vpaddq_ymm_ymm_ymmm256, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64;
    Sub32: Plain, VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32;
    Sub64: Plain, VEX_Vpsubq_ymm_ymm_ymmm256, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64;
    Mul32: Commutative, VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32;
    /// The 64-bit products of the even words.
    UMulEven: Commutative, VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64;
    SMulEven: Commutative, VEX_Vpmuldq_ymm_ymm_ymmm256, EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64;
    UMin32: Commutative, VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32;
    UMax32: Commutative, VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32;
    SMin32: Commutative, VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32;
    SMax32: Commutative, VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32;

    Shl32: Plain, VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32;
    Shl64: Plain, VEX_Vpsllvq_ymm_ymm_ymmm256, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64;
    LShr32: Plain, VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32;
    LShr64: Plain, VEX_Vpsrlvq_ymm_ymm_ymmm256, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64;
    AShr32: Plain, VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32;
    Rotate32: Plain, INVALID, EVEX_Vprolvd_zmm_k1z_zmm_zmmm512b32;
    Rotate64: Plain, INVALID, EVEX_Vprolvq_zmm_k1z_zmm_zmmm512b64;
    /// These five take their count as an immediate.
    Shl32By: OfRegister, VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8;
    Shl64By: OfRegister, VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8;
    LShr32By: OfRegister, VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8;
    LShr64By: OfRegister, VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8;
    AShr32By: OfRegister, VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8;

    Equal32: Comparing(WORDS_OF_MASK), VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32;
    Equal64: Comparing(PAIRS_OF_MASK), VEX_Vpcmpeqq_ymm_ymm_ymmm256, EVEX_Vpcmpeqq_kr_k1_zmm_zmmm512b64;
    Greater32: Comparing(WORDS_OF_MASK), VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32;
    Greater64: Comparing(PAIRS_OF_MASK), VEX_Vpcmpgtq_ymm_ymm_ymmm256, EVEX_Vpcmpgtq_kr_k1_zmm_zmmm512b64;
    FCompare32: Comparing(WORDS_OF_MASK), VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae;
    FCompare64: Comparing(PAIRS_OF_MASK), VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae;

    FAdd32: Commutative, VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er;
    FAdd64: Commutative, VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er;
    FSub32: Plain, VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er;
    FSub64: Plain, VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er;
    FMul32: Commutative, VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er;
    FMul64: Commutative, VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er;
    FDiv32: Plain, VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er;
    FDiv64: Plain, VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er;
    /// The first input if it is less, and else the second, also for a NaN.
    FLesser32: Plain, VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae;
    FLesser64: Plain, VEX_Vminpd_ymm_ymm_ymmm256, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae;
    FGreater32: Plain, VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae;
    FGreater64: Plain, VEX_Vmaxpd_ymm_ymm_ymmm256, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae;
    /// The first input plus the product of the others.
    Fma32: Tied, VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er;
    Fma64: Tied, VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er;
    Sqrt32: Plain, VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er;
    Sqrt64: Plain, VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er;
    Round32: Plain, VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae;
    Round64: Plain, VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae;

    I32ToF32: Plain, VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er;
    I32ToF64: Widening, VEX_Vcvtdq2pd_ymm_xmmm128, EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er;
    /// Towards zero. What does not fit gives the least integer.
    F32ToI32: Plain, VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae;
    F64ToI32: Narrowing, VEX_Vcvttpd2dq_xmm_ymmm256, EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae;
    F32ToF64: Widening, VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae;
    F64ToF32: Narrowing, VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er;
    SignExtend32: Widening, VEX_Vpmovsxdq_ymm_xmmm128, EVEX_Vpmovsxdq_zmm_k1z_ymmm256;
    ZeroExtend32: Widening, VEX_Vpmovzxdq_ymm_xmmm128, EVEX_Vpmovzxdq_zmm_k1z_ymmm256;
    /// Only loads use these two.
    ZeroExtend16: Widening, VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256;
    ZeroExtend8: Widening, VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128;

    Broadcast8: Broadcasting, VEX_Vpbroadcastb_ymm_xmmm8, EVEX_Vpbroadcastb_zmm_k1z_xmmm8;
    Broadcast16: Broadcasting, VEX_Vpbroadcastw_ymm_xmmm16, EVEX_Vpbroadcastw_zmm_k1z_xmmm16;
    Broadcast32: Broadcasting, VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32;
    Broadcast64: Broadcasting, VEX_Vpbroadcastq_ymm_xmmm64, EVEX_Vpbroadcastq_zmm_k1z_xmmm64;
    ExtractHalf: Extracting, VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8;
    InsertHalf: Inserting, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8;
    /// In each 128 bits, two words of the first input and then two of the second.
    Shuffle: Plain, VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8;
    /// The first input has the numbers of the second's words.
    Permute: Plain, VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32;
}

/// Immediates of [`Opcode::Shuffle`].
pub const EVEN_WORDS: u8 = 0b10_00_10_00;
pub const ODD_WORDS: u8 = 0b11_01_11_01;
pub const LOW_PAIRS: u8 = 0b01_00_01_00;
pub const HIGH_PAIRS: u8 = 0b11_10_11_10;
