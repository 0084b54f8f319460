//! One source file in either language, and the calls that are put into it.

use crate::cc::command_line::CommandLine;
use crate::cc::flags;
use anyhow::Result;
use region::{Kernel, Region, Remark, Site, Span};
use std::fmt::Display;

/// One source file, read.
pub struct Unit {
    pub regions: Vec<Region>,
    /// About the file as a whole.
    pub remarks: Vec<Remark>,
    /// The bytes that spans refer to.
    pub source: Vec<u8>,
    pub calls_mpi: bool,
    /// Whether Stayput chose the regions, so that the user expects nothing of them.
    pub unmarked: bool,
    pub arithmetic: Arithmetic,
    pub front: Front,
}

/// What the user's flags say about rounding.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// The compiler may round the source otherwise than it says.
    is_loose: bool,
    contracts: bool,
}

impl Arithmetic {
    pub(super) fn under(line: &CommandLine) -> Arithmetic {
        Arithmetic { is_loose: flags::loosens_arithmetic(line), contracts: flags::contracts(line) }
    }
}

pub enum Front {
    C(Box<front_c::Unit>),
    Fortran(Box<front_fortran::Unit>),
}

pub(super) fn unread<T>(why: impl Display) -> Result<Result<T, Remark>> {
    Ok(Err(Remark::missed(Span::default(), format!("this file stays as written: {why}"))))
}

impl Unit {
    /// Whether the source must be spliced even without kernels, to tell the runtime the layouts of arrays.
    pub fn hands_over_layouts(&self) -> bool {
        matches!(&self.front, Front::Fortran(unit) if unit.hands_over_layouts())
    }

    /// Whether `kernel` gets fused multiply-adds. Where subscripts depend on data, the code that foresees them must
    /// round just as the kernel does, so it gets none.
    pub fn fuses(&self, kernel: &Kernel) -> bool {
        let mut accesses = kernel.statements.iter().flat_map(|statement| &statement.accesses);
        self.arithmetic.contracts && kernel.inspection.is_empty() && accesses.all(|access| access.must)
    }

    /// Whether `kernel` may give other bits than the source that it stands for.
    pub fn may_round_otherwise(&self, kernel: &Kernel) -> bool {
        // Fortran leaves open what `MIN` and `MAX` pick.
        let leaves_choices = matches!(self.front, Front::Fortran(_));
        ((self.arithmetic.is_loose || self.fuses(kernel)) && kernel.has_floating_numbers())
            || (leaves_choices && kernel.has_floating_choice())
            || kernel.has_inexact_calls()
            || kernel.has_complex_products()
            || kernel.interleaves_stores()
    }

    /// For a build in which no ranks share its kernels.
    pub fn forget_layouts(&mut self) {
        if let Front::Fortran(unit) = &mut self.front {
            unit.forget_layouts();
        }
    }

    /// Those that a kernel can take the place of, in the region with this number.
    pub fn calls_in_expressions(&self, region: usize) -> &[Span] {
        match &self.front {
            Front::C(unit) => unit.calls_in_expressions(region),
            Front::Fortran(_) => &[],
        }
    }

    pub fn can_splice(&self, site: &Site) -> bool {
        match &self.front {
            Front::C(unit) => unit.can_splice(site),
            Front::Fortran(unit) => unit.can_splice(site),
        }
    }

    /// The user's source, with a call in front of the statements of each site.
    pub fn splice(&self, sites: &[Site], path: &str) -> Vec<u8> {
        match &self.front {
            Front::C(unit) => unit.splice(sites, path),
            Front::Fortran(unit) => unit.splice(sites, path),
        }
    }

    /// The translation unit of C that those calls lead to.
    pub fn kernels(&self, sites: &[Site], functions: &[emit::Function]) -> String {
        match &self.front {
            Front::C(_) => emit::unit(functions),
            Front::Fortran(unit) => {
                [front_fortran::KERNEL_PREAMBLE, &emit::unit(functions), &unit.glue(sites)].concat()
            }
        }
    }
}
