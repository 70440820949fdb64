//! The table of calling conventions.

use super::LlvmVersion;

/// A calling convention, by its number. Those without a keyword are spelled `cc N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallingConvention(pub u16);

macro_rules! calling_conventions {
    ($($name:ident = $code:literal, $keyword:literal, since $since:literal;)*) => {
        impl CallingConvention {
            $(#[doc = concat!("`", $keyword, "`")] pub const $name: Self = Self($code);)*

            /// Every convention that has a keyword.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub const fn keyword(self) -> Option<&'static str> {
                match self { $(Self::$name => Some($keyword),)* _ => None }
            }

            /// The first LLVM that has it, if it has a keyword.
            pub const fn since(self) -> Option<LlvmVersion> {
                match self { $(Self::$name => Some(LlvmVersion($since)),)* _ => None }
            }
        }
    };
}

impl CallingConvention {
    /// The highest number.
    pub const MAX: u16 = 1023;

    pub fn from_keyword(keyword: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|convention| convention.keyword().map(str::as_bytes) == Some(keyword))
    }
}

calling_conventions! {
    C = 0, "ccc", since 3;
    FAST = 8, "fastcc", since 3;
    COLD = 9, "coldcc", since 3;
    GHC = 10, "ghccc", since 3;
    ANY_REG = 13, "anyregcc", since 3;
    PRESERVE_MOST = 14, "preserve_mostcc", since 3;
    PRESERVE_ALL = 15, "preserve_allcc", since 3;
    SWIFT = 16, "swiftcc", since 3;
    CXX_FAST_TLS = 17, "cxx_fast_tlscc", since 3;
    TAIL = 18, "tailcc", since 10;
    CFGUARD_CHECK = 19, "cfguard_checkcc", since 10;
    SWIFT_TAIL = 20, "swifttailcc", since 13;
    PRESERVE_NONE = 21, "preserve_nonecc", since 19;
    X86_STDCALL = 64, "x86_stdcallcc", since 3;
    X86_FASTCALL = 65, "x86_fastcallcc", since 3;
    ARM_APCS = 66, "arm_apcscc", since 3;
    ARM_AAPCS = 67, "arm_aapcscc", since 3;
    ARM_AAPCS_VFP = 68, "arm_aapcs_vfpcc", since 3;
    MSP430_INTR = 69, "msp430_intrcc", since 3;
    X86_THISCALL = 70, "x86_thiscallcc", since 3;
    PTX_KERNEL = 71, "ptx_kernel", since 3;
    PTX_DEVICE = 72, "ptx_device", since 3;
    SPIR_FUNC = 75, "spir_func", since 3;
    SPIR_KERNEL = 76, "spir_kernel", since 3;
    INTEL_OCL_BI = 77, "intel_ocl_bicc", since 3;
    X86_64_SYSV = 78, "x86_64_sysvcc", since 3;
    WIN64 = 79, "win64cc", since 3;
    X86_VECTORCALL = 80, "x86_vectorcallcc", since 3;
    HHVM = 81, "hhvmcc", since 3;
    HHVM_C = 82, "hhvm_ccc", since 3;
    X86_INTR = 83, "x86_intrcc", since 3;
    AVR_INTR = 84, "avr_intrcc", since 3;
    AVR_SIGNAL = 85, "avr_signalcc", since 3;
    AMDGPU_VS = 87, "amdgpu_vs", since 3;
    AMDGPU_GS = 88, "amdgpu_gs", since 3;
    AMDGPU_PS = 89, "amdgpu_ps", since 3;
    AMDGPU_CS = 90, "amdgpu_cs", since 3;
    AMDGPU_KERNEL = 91, "amdgpu_kernel", since 3;
    X86_REGCALL = 92, "x86_regcallcc", since 4;
    AMDGPU_HS = 93, "amdgpu_hs", since 5;
    AMDGPU_LS = 95, "amdgpu_ls", since 6;
    AMDGPU_ES = 96, "amdgpu_es", since 6;
    AARCH64_VECTOR_PCS = 97, "aarch64_vector_pcs", since 8;
    AARCH64_SVE_VECTOR_PCS = 98, "aarch64_sve_vector_pcs", since 10;
    AMDGPU_GFX = 100, "amdgpu_gfx", since 12;
    AARCH64_SME_FROM_X0 = 102, "aarch64_sme_preservemost_from_x0", since 16;
    AARCH64_SME_FROM_X2 = 103, "aarch64_sme_preservemost_from_x2", since 16;
    AMDGPU_CS_CHAIN = 104, "amdgpu_cs_chain", since 17;
    AMDGPU_CS_CHAIN_PRESERVE = 105, "amdgpu_cs_chain_preserve", since 17;
    M68K_RTD = 106, "m68k_rtdcc", since 18;
    GRAAL = 107, "graalcc", since 18;
    RISCV_VECTOR = 110, "riscv_vector_cc", since 19;
    AARCH64_SME_FROM_X1 = 111, "aarch64_sme_preservemost_from_x1", since 19;
    RISCV_VLS_32 = 112, "riscv_vls_cc(32)", since 21;
    RISCV_VLS_64 = 113, "riscv_vls_cc(64)", since 21;
    RISCV_VLS_128 = 114, "riscv_vls_cc(128)", since 21;
    RISCV_VLS_256 = 115, "riscv_vls_cc(256)", since 21;
    RISCV_VLS_512 = 116, "riscv_vls_cc(512)", since 21;
    RISCV_VLS_1024 = 117, "riscv_vls_cc(1024)", since 21;
    RISCV_VLS_2048 = 118, "riscv_vls_cc(2048)", since 21;
    RISCV_VLS_4096 = 119, "riscv_vls_cc(4096)", since 21;
    RISCV_VLS_8192 = 120, "riscv_vls_cc(8192)", since 21;
    RISCV_VLS_16384 = 121, "riscv_vls_cc(16384)", since 21;
    RISCV_VLS_32768 = 122, "riscv_vls_cc(32768)", since 21;
    RISCV_VLS_65536 = 123, "riscv_vls_cc(65536)", since 21;
    AMDGPU_GFX_WHOLE_WAVE = 124, "amdgpu_gfx_whole_wave", since 22;
    CHERIOT_COMPARTMENT_CALL = 125, "cheriot_compartmentcallcc", since 22;
    CHERIOT_COMPARTMENT_CALLEE = 126, "cheriot_compartmentcalleecc", since 22;
    CHERIOT_LIBRARY_CALL = 127, "cheriot_librarycallcc", since 22;
}
