//! From the values of the user's sizes to those of a kernel's parameters.

use crate::sizes::{Naming, name_scalars};
use crate::source::Code;
use count::Values;
use region::Kernel;

/// The value of each parameter of `kernel`, where `sizes` settles it.
pub fn parameter_values(kernel: &Kernel, sizes: &Values) -> Vec<Option<i64>> {
    let code = Code::from(kernel);
    let settled = Naming::new(&code, &name_scalars(&[&code])).parameters(sizes);
    (0..kernel.parameters.len()).map(|index| settled.get(&format!("p{index}")).copied()).collect()
}

/// Each parameter of `kernel` in the names that take values, such as `n` or `2*m`.
pub fn parameter_formulas(kernel: &Kernel) -> Vec<String> {
    let code = Code::from(kernel);
    let formulas = Naming::new(&code, &name_scalars(&[&code])).polynomials(&Values::new(), &mut Vec::new());
    (0..kernel.parameters.len()).map(|index| formulas[&format!("p{index}")].to_string()).collect()
}
