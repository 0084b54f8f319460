//! Bounds on one dimension of a set, as formulas that are cheap to derive and to evaluate.

use isl::{BasicSet, Dim, Formula, Op, Result, Set};

/// An interval of integers that holds a set. It may be wider than need be; `first > last` only if the set is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub first: Formula,
    pub last: Formula,
}

impl Range {
    /// Stands for the missing bound of an empty part: beyond any counter, yet safe to subtract from.
    pub const HUGE: i64 = 1 << 61;

    /// Bounds on one dimension of a union of sets.
    pub fn of(sets: &[Set], dimension: usize) -> Result<Range> {
        Range::around(sets, dimension, Set::remove_divs)
    }

    /// Like [`Range::of`], with more care where a set has strides. A box that is one element wider than its array
    /// would make the rows seem to overlap.
    pub fn tight(sets: &[Set], dimension: usize) -> Result<Range> {
        Range::around(sets, dimension, trimmed)
    }

    fn around(sets: &[Set], dimension: usize, hull: fn(&Set) -> Result<Set>) -> Result<Range> {
        let mut all: Option<Set> = None;
        for set in sets {
            let after = set.dim(Dim::SET)? - dimension - 1;
            let line = set.project_out(Dim::SET, dimension + 1, after)?.project_out(Dim::SET, 0, dimension)?;
            let line = hull(&line.reset_name()?)?;
            all = Some(match all {
                Some(all) => all.union(&line)?.coalesce()?,
                None => line.coalesce()?,
            });
        }
        let (mut firsts, mut lasts) = (Vec::new(), Vec::new());
        for part in all.map_or(Ok(Vec::new()), |all| all.basic_sets())? {
            let (lower, upper, guards) = bounds(&part.remove_divs()?.remove_redundancies()?)?;
            if lower.is_empty() || upper.is_empty() {
                return Err(isl::Error::Invalid("a set without bounds".into()));
            }
            firsts.push(guarded(&guards, fold(Op::Max, lower), Range::HUGE));
            lasts.push(guarded(&guards, fold(Op::Min, upper), -Range::HUGE));
        }
        if firsts.is_empty() {
            return Ok(Range { first: Formula::Int(0), last: Formula::Int(-1) });
        }
        Ok(Range { first: fold(Op::Min, firsts), last: fold(Op::Max, lasts) })
    }
}

/// A superset of `line` without divisions, less the ends that removing them added.
fn trimmed(line: &Set) -> Result<Set> {
    const MOST_STEPS: usize = 8;
    let mut all = line.space()?.empty()?;
    for part in line.basic_sets()? {
        let (exact, mut hull) = (part.to_set()?, part.remove_divs()?.to_set()?);
        for inwards in ["{ [x] -> [x - 1] }", "{ [x] -> [x + 1] }"] {
            for _ in 0..if part.dim(Dim::Div)? > 0 { MOST_STEPS } else { 0 } {
                let smaller = hull.intersect(&hull.apply(&inwards.parse()?)?)?;
                if !exact.is_subset(&smaller)? {
                    break;
                }
                hull = smaller;
            }
        }
        all = all.union(&hull)?;
    }
    Ok(all)
}

impl Range {
    /// The least and the greatest element of a set of one dimension, wherever `known` holds. isl takes long for these.
    pub fn ends(line: &Set, known: &Set) -> Result<Range> {
        let (present, within) = (Formula::of_set(&line.params()?, known)?, known.intersect(&line.params()?)?);
        let [first, last] = [line.dim_min(0)?, line.dim_max(0)?].map(|end| Formula::of_function(&end, &within));
        let guards = [present];
        Ok(Range { first: guarded(&guards, first?, Range::HUGE), last: guarded(&guards, last?, -Range::HUGE) })
    }

    /// The values of the parameter `name` in a convex set of parameters without divisions. This is exact.
    pub fn of_parameter(set: &Set, name: &str) -> Result<Range> {
        let named: Set = format!("[{name}] -> {{ [{name}] }}").parse()?;
        let line = named.intersect_params(set)?.align_params(&named.space()?)?.project_out(Dim::Param, 0, 1)?;
        Range::of(&[line], 0)
    }
}

/// The points in the box around a set, if its sides are bounded whatever the parameters.
pub fn fixed_volume(set: &Set) -> Option<i64> {
    (0..set.dim(Dim::SET).ok()?).try_fold(1i64, |volume, d| {
        let [first, last] = [set.dim_min_val(d), set.dim_max_val(d)].map(|end| end.ok()?.to_i64().ok());
        volume.checked_mul(last?.checked_sub(first?)?.checked_add(1)?)
    })
}

/// The test for a convex set of parameters without divisions.
pub fn holds(set: &Set) -> Result<Formula> {
    let Some(convex) = set.from_params()?.add_dims(Dim::SET, 1)?.basic_sets()?.pop() else {
        return Ok(Formula::Int(0));
    };
    let guards = bounds(&convex.remove_redundancies()?)?.2;
    Ok(if guards.is_empty() { Formula::Int(1) } else { fold(Op::And, guards) })
}

/// Whether the set is one conjunction of constraints without divisions, or empty.
pub fn is_convex(set: &Set) -> Result<bool> {
    Ok(match &set.basic_sets()?[..] {
        [] => true,
        [only] => only.dim(Dim::Div)? == 0,
        _ => false,
    })
}

fn guarded(guards: &[Formula], value: Formula, otherwise: i64) -> Formula {
    if guards.is_empty() {
        return value;
    }
    Formula::Apply(Op::Select, vec![fold(Op::And, guards.to_vec()), value, Formula::Int(otherwise)])
}

fn fold(op: Op, operands: Vec<Formula>) -> Formula {
    let mut distinct: Vec<Formula> = Vec::new();
    for operand in operands {
        if !distinct.contains(&operand) {
            distinct.push(operand);
        }
    }
    if distinct.len() == 1 { distinct.remove(0) } else { Formula::Apply(op, distinct) }
}

/// The lower bounds, upper bounds and other conditions of a convex set of one dimension.
fn bounds(line: &BasicSet) -> Result<(Vec<Formula>, Vec<Formula>, Vec<Formula>)> {
    let (mut lower, mut upper, mut guards) = (Vec::new(), Vec::new(), Vec::new());
    for constraint in line.constraints()? {
        let mut terms = Vec::new();
        for position in 0..line.dim(Dim::Param)? {
            terms.push((constraint.coefficient(Dim::Param, position)?.to_i64()?, line.dim_name(Dim::Param, position)?));
        }
        let (coefficient, constant) =
            (constraint.coefficient(Dim::SET, 0)?.to_i64()?, constraint.constant()?.to_i64()?);
        let signs: &[i64] = if constraint.is_equality()? { &[1, -1] } else { &[1] };
        for &sign in signs {
            // sign * (own * x + terms + constant) >= 0
            match sign * coefficient {
                0 => guards.push(Formula::Apply(Op::Ge, vec![affine(&terms, sign, 0), Formula::Int(-sign * constant)])),
                factor @ 1.. => lower.push(floor(affine(&terms, -sign, factor - 1 - sign * constant), factor)),
                factor => upper.push(floor(affine(&terms, sign, sign * constant), -factor)),
            }
        }
    }
    Ok((lower, upper, guards))
}

fn floor(dividend: Formula, divisor: i64) -> Formula {
    if divisor == 1 { dividend } else { Formula::Apply(Op::FloorDiv, vec![dividend, Formula::Int(divisor)]) }
}

pub fn affine(terms: &[(i64, String)], sign: i64, constant: i64) -> Formula {
    let mut terms: Vec<(i64, Formula)> = terms
        .iter()
        .filter(|term| term.0 != 0)
        .map(|(factor, name)| {
            let name = Formula::Name(name.clone());
            (
                sign * factor,
                if factor.abs() == 1 { name } else { Formula::Apply(Op::Mul, vec![Formula::Int(factor.abs()), name]) },
            )
        })
        .collect();
    if terms.is_empty() {
        return Formula::Int(constant);
    }
    terms.sort_by_key(|term| term.0 < 0);
    terms.extend((constant != 0).then_some((constant, Formula::Int(constant.abs()))));
    let (factor, first) = terms.remove(0);
    let first = if factor < 0 { Formula::Apply(Op::Neg, vec![first]) } else { first };
    terms
        .into_iter()
        .fold(first, |sum, (factor, term)| Formula::Apply(if factor < 0 { Op::Sub } else { Op::Add }, vec![sum, term]))
}
