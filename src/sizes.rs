//! `--param`: values for the sizes of a program, and guesses for those that are not given.

use anyhow::{Context, Result, ensure};
use plan::cost::Sizes;
use region::{Kernel, Region};
use report::Size;
use std::collections::{BTreeMap, BTreeSet};

/// Whole numbers are exact in floating point up to here.
pub const LARGEST_NUMBER: f64 = 1e15;

pub type Values = BTreeMap<String, i64>;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Given {
    /// Give a size its value
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = size)]
    sizes: Vec<(String, i64)>,
}

pub fn whole(text: &str) -> Result<i64> {
    let number =
        text.trim().parse::<f64>().ok().filter(|number| number.fract() == 0.0 && number.abs() <= LARGEST_NUMBER);
    number.map(|number| number as i64).context("expected a whole number up to 1e15, such as 4096 or 1e6")
}

pub fn bytes(text: &str) -> Result<u64> {
    parse_size::Config::new().with_binary().parse_size(text).context("expected a size such as 800, 64K or 4G")
}

fn size(text: &str) -> Result<(String, i64)> {
    let (name, value) = text.rsplit_once('=').context("expected NAME=VALUE, such as n=1000")?;
    Ok((name.trim().to_string(), whole(value)?))
}

impl Given {
    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty()
    }

    /// The values, if each is for one of `names`.
    pub fn among(&self, names: &BTreeSet<String>) -> Result<Values> {
        let mut values = BTreeMap::new();
        for (name, value) in &self.sizes {
            let valid = names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            let valid =
                if valid.is_empty() { "all sizes here are constants".into() } else { format!("the sizes are {valid}") };
            ensure!(names.contains(name), "--param names `{name}`, which is no size; {valid}");
            let before = values.insert(name.clone(), *value);
            ensure!(before.is_none_or(|before| before == *value), "--param gives `{name}` two values");
        }
        Ok(values)
    }
}

/// What `--param` may name.
pub fn names(region: &Region, kernel: &Kernel) -> BTreeSet<String> {
    bound::size_names(region, &[kernel])
}

/// A value for each name that the kernel's sizes depend on, and for each of its parameters. What is not given comes
/// from a profile, or else is a guess.
pub fn complete(region: &Region, kernel: &Kernel, given: &Values) -> (Vec<Size>, Sizes) {
    let (plausible, formulas) = (Sizes::plausible(kernel).0, bound::parameter_formulas(kernel));
    let size = |name: String| {
        let position = formulas.iter().position(|formula| *formula == name);
        let known = given.get(&name).copied().or_else(|| kernel.parameters[position?].measured);
        let guess = position.map_or_else(|| Sizes::plausible_length(kernel), |position| plausible[position]);
        Size { value: known.unwrap_or(guess), assumed: known.is_none(), name }
    };
    let named: Vec<Size> = names(region, kernel).into_iter().map(size).collect();
    let [settled, implied] = [given, &values(&named)].map(|values| bound::parameter_values(kernel, values));
    let value = |k: usize| settled[k].or(kernel.parameters[k].measured).or(implied[k]).unwrap_or(plausible[k]);
    let sizes = Sizes((0..plausible.len()).map(value).collect());
    (named, sizes)
}

pub fn values(sizes: &[Size]) -> Values {
    sizes.iter().map(|size| (size.name.clone(), size.value)).collect()
}
