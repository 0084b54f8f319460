//! Piecewise quasi-affine functions and tests, in a form that becomes both an isl object and an [`Expr`].

use crate::integers::{apply, index, select, sum};
use crate::{BinaryOp, Expr, ExprKind, Type, UnaryOp};
use isl::{PwAff, Result, Set, Val};

/// `constant + Σ factor × atom`, over the integers. No factor is zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QuasiAffine {
    pub constant: i128,
    pub terms: Vec<(i128, Atom)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Atom {
    Dimension(usize),
    Parameter(usize),
    /// With a positive constant on the right: `Div` and `Rem` as in C, `Shr`, or `BitAnd` with a mask of low bits.
    Apply(BinaryOp, QuasiAffine, i128),
    Select(Box<Test>, QuasiAffine, QuasiAffine),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Compare(BinaryOp, QuasiAffine, QuasiAffine),
    Not(Box<Test>),
    And(Box<Test>, Box<Test>),
    Or(Box<Test>, Box<Test>),
}

/// What stands for each [`Atom::Dimension`] and [`Atom::Parameter`] in an expression.
pub type Leaves<'a> = &'a dyn Fn(&Atom) -> Expr;

impl From<i128> for QuasiAffine {
    fn from(constant: i128) -> QuasiAffine {
        QuasiAffine { constant, terms: Vec::new() }
    }
}

impl From<Atom> for QuasiAffine {
    fn from(atom: Atom) -> QuasiAffine {
        QuasiAffine { constant: 0, terms: vec![(1, atom)] }
    }
}

impl QuasiAffine {
    pub fn as_atom(&self) -> Option<&Atom> {
        match self.terms.as_slice() {
            [(1, atom)] if self.constant == 0 => Some(atom),
            _ => None,
        }
    }

    /// `self + factor × other`. Numbers saturate, so callers must refuse huge results.
    pub fn plus(mut self, factor: i128, other: &QuasiAffine) -> QuasiAffine {
        self.constant = self.constant.saturating_add(factor.saturating_mul(other.constant));
        for (coefficient, atom) in &other.terms {
            let added = factor.saturating_mul(*coefficient);
            match self.terms.iter_mut().find(|(_, known)| known == atom) {
                Some((total, _)) => *total = total.saturating_add(added),
                None => self.terms.push((added, atom.clone())),
            }
        }
        self.terms.retain(|(coefficient, _)| *coefficient != 0);
        self
    }

    pub fn times(&self, factor: i128) -> QuasiAffine {
        QuasiAffine::default().plus(factor, self)
    }

    pub fn is(&self, op: BinaryOp, other: impl Into<QuasiAffine>) -> Test {
        Test::Compare(op, self.clone(), other.into())
    }

    /// As a function on the unnamed space of `depth` dimensions.
    pub fn function(&self, depth: usize) -> Result<PwAff> {
        let (mut parameters, mut text, mut others) = (Vec::new(), self.constant.to_string(), Vec::new());
        for (factor, atom) in &self.terms {
            let name = match atom {
                Atom::Dimension(d) => format!("i{d}"),
                Atom::Parameter(k) => {
                    parameters.push(format!("p{k}"));
                    format!("p{k}")
                }
                Atom::Apply(op, operand, number) => {
                    others.push((*factor, divided(*op, &operand.function(depth)?, *number, depth)?));
                    continue;
                }
                Atom::Select(test, a, b) => {
                    let holds = test.set(depth)?;
                    let then = a.function(depth)?.intersect_domain(&holds)?;
                    let otherwise = b.function(depth)?.intersect_domain(&holds.complement()?)?;
                    others.push((*factor, then.union_add(&otherwise)?));
                    continue;
                }
            };
            text += &format!(" {} {}*{name}", if *factor < 0 { '-' } else { '+' }, factor.abs());
        }
        let dimensions: Vec<String> = (0..depth).map(|d| format!("i{d}")).collect();
        let plain =
            format!("[{}] -> {{ [{}] -> [({text})] }}", parameters.join(", "), dimensions.join(", ")).parse()?;
        others.iter().try_fold(plain, |total: PwAff, (factor, part)| {
            total.add(&part.mul(&QuasiAffine::from(*factor).function(depth)?)?)
        })
    }

    pub fn expr(&self, leaves: Leaves) -> Expr {
        let part = |atom: &Atom| match atom {
            Atom::Dimension(_) | Atom::Parameter(_) => leaves(atom),
            Atom::Apply(op, operand, number) => apply(*op, operand.expr(leaves), index(*number)),
            Atom::Select(test, a, b) => select(test.expr(leaves), a.expr(leaves), b.expr(leaves)),
        };
        sum(self.terms.iter().map(|(factor, atom)| (*factor, part(atom))), self.constant)
    }
}

fn divided(op: BinaryOp, operand: &PwAff, number: i128, depth: usize) -> Result<PwAff> {
    let constant = |value: i128| QuasiAffine::from(value).function(depth);
    let floor = |divisor: i128| operand.scale_down(&divisor.to_string().parse::<Val>()?)?.floor();
    match op {
        BinaryOp::Div => operand.tdiv_q(&constant(number)?),
        BinaryOp::Rem => operand.tdiv_r(&constant(number)?),
        BinaryOp::Shr => floor(1 << number),
        _ => operand.sub(&floor(number + 1)?.mul(&constant(number + 1)?)?),
    }
}

impl Test {
    pub fn or(self, other: Test) -> Test {
        Test::Or(Box::new(self), Box::new(other))
    }

    /// Where it holds, in the unnamed space of `depth` dimensions.
    pub fn set(&self, depth: usize) -> Result<Set> {
        match self {
            Test::Compare(op, left, right) => {
                let (left, right) = (left.function(depth)?, right.function(depth)?);
                match op {
                    BinaryOp::Lt => left.lt_set(&right),
                    BinaryOp::Le => left.le_set(&right),
                    BinaryOp::Gt => right.lt_set(&left),
                    BinaryOp::Ge => right.le_set(&left),
                    BinaryOp::Eq => left.eq_set(&right),
                    _ => left.ne_set(&right),
                }
            }
            Test::Not(test) => test.set(depth)?.complement(),
            Test::And(a, b) => a.set(depth)?.intersect(&b.set(depth)?),
            Test::Or(a, b) => a.set(depth)?.union(&b.set(depth)?),
        }?
        .coalesce()
    }

    fn expr(&self, leaves: Leaves) -> Expr {
        match self {
            Test::Compare(op, left, right) => apply(*op, left.expr(leaves), right.expr(leaves)),
            Test::Not(test) => Expr { ty: Type::INT, kind: ExprKind::Unary(UnaryOp::Not, Box::new(test.expr(leaves))) },
            Test::And(a, b) => apply(BinaryOp::And, a.expr(leaves), b.expr(leaves)),
            Test::Or(a, b) => apply(BinaryOp::Or, a.expr(leaves), b.expr(leaves)),
        }
    }
}
