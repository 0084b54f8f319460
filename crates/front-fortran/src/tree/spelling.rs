//! Terms as Fortran again, with the tokens that they were read from.

use super::{Argument, Term, Triplet};

impl Term {
    /// None if it holds what is not kept, such as a string, or a constructor.
    pub fn spelled(&self) -> Option<String> {
        let optional = |term: &Option<Term>| term.as_ref().map_or(Some(String::new()), Term::spelled);
        Some(match self {
            Term::Number(digits, None) => digits.clone(),
            Term::Number(digits, Some(kind)) => format!("{digits}_{}", kind.spelled()?),
            Term::Logical(truth) => format!(".{truth}."),
            Term::Name(name) => name.clone(),
            Term::Apply(base, arguments, _) => format!("{}({})", base.spelled()?, spelled_list(arguments)?),
            Term::Component(base, name) => format!("{}%{name}", base.spelled()?),
            Term::Unary(operator, operand) => format!("{operator} {}", operand.spelled()?),
            Term::Binary(operator, left, right) => format!("{} {operator} {}", left.spelled()?, right.spelled()?),
            Term::Parentheses(inner) => format!("({})", inner.spelled()?),
            Term::Complex(real, imaginary) => format!("({}, {})", real.spelled()?, imaginary.spelled()?),
            Term::Triplet(range) => {
                let Triplet { first, last, step } = &**range;
                let colon = if step.is_some() { ":" } else { "" };
                format!("{}:{}{colon}{}", optional(first)?, optional(last)?, optional(step)?)
            }
            Term::List(_) | Term::ImpliedDo(..) | Term::Star | Term::Other(_) => return None,
        })
    }
}

pub fn spelled_list(arguments: &[Argument]) -> Option<String> {
    let spelled = |Argument { keyword, term, text }: &Argument| {
        // The kind of a logical literal may choose among the procedures of a generic name.
        let value = if let Term::Logical(_) = term { text.clone() } else { term.spelled()? };
        Some(keyword.iter().map(|keyword| format!("{keyword}=")).chain([value]).collect())
    };
    Some(arguments.iter().map(spelled).collect::<Option<Vec<String>>>()?.join(", "))
}
