//! Runs code on the CPU as one of candle's in-place operations, which allocate nothing.
//!
//! These two functions are the only way into a tensor's memory, so their callers are all that
//! another device has to provide.

use candle_core::{CpuStorage, InplaceOp2, InplaceOp3, Layout, Result, Tensor, bail};

/// Calls `kernel(target, source)`.
pub(super) fn update(
    target: &Tensor,
    source: &Tensor,
    kernel: impl Fn(&mut [f32], &[f32]),
) -> Result<()> {
    target.inplace_op2(source, &Binary(kernel))
}

/// Calls `kernel(target, first, second)`.
pub(super) fn update_from_two(
    target: &Tensor,
    first: &Tensor,
    second: &Tensor,
    kernel: impl Fn(&mut [f32], &[f32], &[f32]),
) -> Result<()> {
    target.inplace_op3(first, second, &Ternary(kernel))
}

/// Compiles the expression for each kind of vector unit, and runs the one for this CPU.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::encoder::kernels::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(super) use vectorized;

/// The bound makes the closure an `FnOnce`. Any other kind is called through a shim that is not
/// inlined, and so is compiled without vector instructions: fifteen times slower.
#[inline(always)]
pub(super) fn dispatch(kernel: impl FnOnce()) {
    pulp::Arch::new().dispatch(kernel);
}

struct Binary<F>(F);
struct Ternary<F>(F);

impl<F: Fn(&mut [f32], &[f32])> InplaceOp2 for Binary<F> {
    fn name(&self) -> &'static str {
        "encoder-kernel"
    }

    fn cpu_fwd(
        &self,
        s1: &mut CpuStorage,
        l1: &Layout,
        s2: &CpuStorage,
        l2: &Layout,
    ) -> Result<()> {
        self.0(values_mut(s1, l1)?, values(s2, l2)?);
        Ok(())
    }
}

impl<F: Fn(&mut [f32], &[f32], &[f32])> InplaceOp3 for Ternary<F> {
    fn name(&self) -> &'static str {
        "encoder-kernel"
    }

    fn cpu_fwd(
        &self,
        s1: &mut CpuStorage,
        l1: &Layout,
        s2: &CpuStorage,
        l2: &Layout,
        s3: &CpuStorage,
        l3: &Layout,
    ) -> Result<()> {
        self.0(values_mut(s1, l1)?, values(s2, l2)?, values(s3, l3)?);
        Ok(())
    }
}

fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    match (storage, layout.contiguous_offsets()) {
        (CpuStorage::F32(values), Some((start, end))) => Ok(&values[start..end]),
        _ => bail!("a kernel needs contiguous f32 tensors"),
    }
}

fn values_mut<'a>(storage: &'a mut CpuStorage, layout: &Layout) -> Result<&'a mut [f32]> {
    match (storage, layout.contiguous_offsets()) {
        (CpuStorage::F32(values), Some((start, end))) => Ok(&mut values[start..end]),
        _ => bail!("a kernel needs contiguous f32 tensors"),
    }
}
