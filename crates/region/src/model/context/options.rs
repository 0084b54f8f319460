//! What the consumer of kernels allows, and the limits of one.

/// What the consumer of kernels can do for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether it runs [`Kernel::inspection`](crate::Kernel::inspection). Indirect subscripts of arrays without a known
    /// length need that.
    pub inspect: bool,
    /// Whether it handles [`Kernel::speculation`](crate::Kernel::speculation), for the subscripts that no inspection
    /// can find.
    pub speculate: bool,
    /// Whether floating sums and products may be regrouped.
    pub reassociate: bool,
}

/// The most statements in a kernel, and the most loops around one of them.
pub const MOST_STATEMENTS: usize = 100;

pub const MOST_LOOPS: usize = 10;
