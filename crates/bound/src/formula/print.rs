//! Formulas for people, for SymPy and for LaTeX.

use super::{Formula, Term};
use crate::notation::join;
use count::{Atom, Condition, Monomial, Polynomial, Rational, rational};
use num_traits::{One, Signed};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Text,
    /// For `sympy.sympify`, which takes `S`, `N`, `beta` and many more for its own unless told that they are symbols.
    Sympy,
    Latex,
}

/// Joins terms, each of which is marked if it is subtracted.
fn signed_sum(terms: impl IntoIterator<Item = (bool, String)>) -> String {
    let mut sum = String::new();
    for (negative, text) in terms {
        sum += [["", "-"], [" + ", " - "]][usize::from(!sum.is_empty())][usize::from(negative)];
        sum += &text;
    }
    if sum.is_empty() { "0".into() } else { sum }
}

impl Style {
    pub fn formula(self, formula: &Formula) -> String {
        let plain = (!formula.plain.is_zero()).then(|| self.polynomial(&formula.plain));
        let clamped = formula.parts.iter().map(|part| {
            let name = self.choose("max", "Max", r"\max");
            format!("{name}{}", self.bracket(&format!("0, {}", self.sum(part))))
        });
        signed_sum(plain.into_iter().chain(clamped).map(|text| (false, text)))
    }

    pub fn condition(self, condition: &Condition) -> String {
        let (left, right) = condition.sides();
        let (left, right) = (self.polynomial(&left), self.polynomial(&right));
        match (condition.equality, self) {
            (true, Style::Sympy) => format!("Eq({left}, {right})"),
            (true, _) => format!("{left} = {right}"),
            (false, _) => format!("{left} {} {right}", self.choose(">=", ">=", r"\ge")),
        }
    }

    pub fn sum(self, terms: &[Term]) -> String {
        signed_sum(terms.iter().enumerate().map(|(index, term)| match term.powers.first_key_value() {
            // The first term needs no brackets if it is a polynomial.
            Some((base, power)) if index == 0 && power.is_one() && term.powers.len() == 1 && term.roots.is_empty() => {
                (false, self.polynomial(&base.scale(&term.coefficient)))
            }
            _ => (term.coefficient.is_negative(), self.magnitude(term)),
        }))
    }

    pub fn polynomial(self, polynomial: &Polynomial) -> String {
        let term = |(monomial, value): (&Monomial, &Rational)| {
            (value.is_negative(), self.fraction(value, self.factors(monomial), Vec::new()))
        };
        signed_sum(polynomial.terms().into_iter().map(term))
    }

    fn choose(self, text: &'static str, sympy: &'static str, latex: &'static str) -> &'static str {
        [text, sympy, latex][self as usize]
    }

    fn bracket(self, inner: &str) -> String {
        format!("{}{inner}{}", self.choose("(", "(", r"\left("), self.choose(")", ")", r"\right)"))
    }

    fn factors(self, monomial: &Monomial) -> Vec<String> {
        monomial.iter().map(|(atom, &power)| self.power(&self.atom(atom), true, &rational(power.into()))).collect()
    }

    fn atom(self, atom: &Atom) -> String {
        let name = match (atom, self) {
            (Atom::Floor(inner), Style::Latex) => {
                return format!(r"\left\lfloor {} \right\rfloor", self.polynomial(inner));
            }
            (Atom::Floor(inner), _) => return format!("floor({})", self.polynomial(inner)),
            _ => atom.to_string(),
        };
        let word = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        let only = |test: fn(&u8) -> bool| matches!(name.as_bytes(), [letter] if test(letter));
        match self {
            Style::Text if !word => self.bracket(&name),
            Style::Sympy if !only(u8::is_ascii_lowercase) => {
                format!("Symbol('{}')", name.replace('\\', r"\\").replace('\'', r"\'"))
            }
            Style::Latex if !only(u8::is_ascii_alphabetic) => {
                let escape = |letter: char| match letter {
                    '_' | '%' | '&' | '#' | '$' | '{' | '}' => format!(r"\{letter}"),
                    '\\' | '^' | '~' => format!(r"\mbox{{\char{}}}", letter as u32),
                    _ => letter.to_string(),
                };
                let escaped = format!(r"\mathit{{{}}}", join(name.chars().map(escape), ""));
                if word { escaped } else { self.bracket(&escaped) }
            }
            _ => name,
        }
    }

    /// `atomic` says that `base` needs no brackets.
    fn power(self, base: &str, atomic: bool, exponent: &Rational) -> String {
        if *exponent == rational(2).recip() {
            return if self == Style::Latex { format!(r"\sqrt{{{base}}}") } else { format!("sqrt({base})") };
        }
        let (base, operator) =
            (if atomic { base.to_string() } else { self.bracket(base) }, self.choose("^", "**", "^"));
        match self {
            _ if exponent.is_one() => base,
            Style::Latex => format!("{base}^{{{exponent}}}"),
            _ if exponent.is_integer() => format!("{base}{operator}{exponent}"),
            _ => format!("{base}{operator}({exponent})"),
        }
    }

    /// The size of `number`, times the factors `above`, divided by those `below`.
    fn fraction(self, number: &Rational, mut above: Vec<String>, mut below: Vec<String>) -> String {
        if above.is_empty() || !number.numer().abs().is_one() {
            above.insert(0, number.numer().abs().to_string());
        }
        if !number.is_integer() {
            below.insert(0, number.denom().to_string());
        }
        let times = self.choose("*", "*", r" \cdot ");
        let (numerator, denominator) = (above.join(times), below.join(times));
        match (below.len(), self) {
            (0, _) => numerator,
            (_, Style::Latex) => format!(r"\frac{{{numerator}}}{{{denominator}}}"),
            (1, _) => format!("{numerator}/{denominator}"),
            _ => format!("{numerator}/({denominator})"),
        }
    }

    /// `term` without its sign.
    pub fn magnitude(self, term: &Term) -> String {
        let mut roots: BTreeMap<&Rational, Rational> = BTreeMap::new();
        term.roots.iter().for_each(|(base, power)| *roots.entry(power).or_insert_with(Rational::one) *= base);
        let mut above: Vec<_> = roots.iter().map(|(power, base)| self.power(&base.to_string(), true, power)).collect();
        let mut below = Vec::new();
        for (base, power) in &term.powers {
            let side = if power.is_positive() { &mut above } else { &mut below };
            let atomic = base.atoms().first().is_some_and(|atom| *base == atom.clone().into());
            match base.terms().as_slice() {
                [(monomial, value)] if value.is_one() && power.abs().is_one() => side.extend(self.factors(monomial)),
                _ => side.push(self.power(&self.polynomial(base), atomic, &power.abs())),
            }
        }
        self.fraction(&term.coefficient, above, below)
    }
}
