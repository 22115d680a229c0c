//! The host's vector extensions, picked at run time.

/// Whether lane loops may use AVX2 and FMA. Other hosts' base instruction sets have their like.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Host {
    extended: bool,
}

impl Host {
    pub(crate) fn detect(wanted: bool) -> Self {
        #[cfg(target_arch = "x86_64")]
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1");
        #[cfg(not(target_arch = "x86_64"))]
        let present = false;
        Self { extended: wanted && present }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(crate) fn is_extended(self) -> bool {
        self.extended
    }

    /// Runs `work`, which is compiled both with and without the extensions. That reaches only as
    /// far as inlining does, so the closure and what it calls are marked `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        // SAFETY: `detect` has found the features that `extended` is compiled for.
        if self.extended { unsafe { extended(work) } } else { base(work) }
    }
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1"))]
unsafe fn extended<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(never)]
fn base<R>(work: impl FnOnce() -> R) -> R {
    work()
}
