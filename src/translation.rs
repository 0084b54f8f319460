//! A source file as the pipeline leaves it: its regions, their kernels, and the text of both.

use crate::cc::command_line::Input;
use crate::front::{self, Unit};
use crate::profile;
use region::{Kernel, Region, Remark, Site, Span};

pub struct Translation {
    /// The file, as the user named it.
    pub path: String,
    pub source: Vec<u8>,
    /// Of the file as it is stored.
    pub checksum: String,
    /// None if the front end could not read the file.
    pub unit: Option<Unit>,
    /// In the order of the unit's regions.
    pub regions: Vec<TranslatedRegion>,
    /// About the file as a whole.
    pub remarks: Vec<Remark>,
    /// The same, but shown only on request even if the file has markers.
    pub asides: Vec<Remark>,
    /// Whether Stayput chose the regions, so that the user expects nothing of them.
    pub unmarked: bool,
}

pub struct TranslatedRegion {
    pub span: Span,
    /// The kernels that replace source. With none, the region gained nothing.
    pub kernels: Vec<TranslatedKernel>,
    pub remarks: Vec<Remark>,
}

pub struct TranslatedKernel {
    /// Of its C function.
    pub name: String,
    pub kernel: Kernel,
    pub plan: plan::Plan,
    pub function: emit::Function,
}

impl TranslatedKernel {
    pub(crate) fn site(&self, region: usize) -> Site {
        let emit::Function { arguments, afterwards, gate, .. } = self.function.clone();
        Site { region, span: self.kernel.span, function: self.name.clone(), arguments, afterwards, gate }
    }
}

impl TranslatedRegion {
    pub(crate) fn as_written(region: &Region, why: Remark) -> TranslatedRegion {
        TranslatedRegion { span: region.span, kernels: Vec::new(), remarks: vec![why] }
    }
}

impl Translation {
    /// One without regions.
    pub fn as_written(input: &Input, source: Vec<u8>) -> Translation {
        Translation {
            path: input.path.display().to_string(),
            checksum: profile::checksum(&source),
            unmarked: !front::has_markers(input.language().unwrap_or_default(), &source),
            source,
            unit: None,
            regions: Vec::new(),
            remarks: Vec::new(),
            asides: Vec::new(),
        }
    }

    /// Whether calls are put into the source.
    pub fn is_spliced(&self) -> bool {
        self.regions.iter().any(|region| !region.kernels.is_empty())
            || self.unit.as_ref().is_some_and(Unit::hands_over_layouts)
    }

    pub fn calls_mpi(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.calls_mpi)
    }

    fn functions(&self) -> Vec<emit::Function> {
        self.regions.iter().flat_map(|region| &region.kernels).map(|kernel| kernel.function.clone()).collect()
    }

    fn sites(&self) -> Vec<Site> {
        let regions = self.regions.iter().enumerate();
        regions.flat_map(|(index, region)| region.kernels.iter().map(move |kernel| kernel.site(index))).collect()
    }

    /// The user's source, with a call in front of each kernel's statements.
    pub fn spliced_source(&self) -> Vec<u8> {
        self.unit.as_ref().map_or_else(|| self.source.clone(), |unit| unit.splice(&self.sites(), &self.path))
    }

    /// The translation unit of C that those calls lead to.
    pub fn kernels(&self) -> String {
        self.unit.as_ref().map_or_else(|| emit::unit(&[]), |unit| unit.kernels(&self.sites(), &self.functions()))
    }
}
