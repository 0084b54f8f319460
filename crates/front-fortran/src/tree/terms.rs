//! Expressions as they are written.

use region::Span;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// Its digits, and its kind. Those of a module file are hexadecimal, after `0x`.
    Number(String, Option<Box<Term>>),
    Logical(bool),
    Name(String),
    /// A call, or subscripts.
    Apply(Box<Term>, Vec<Argument>, Span),
    Component(Box<Term>, String),
    Unary(String, Box<Term>),
    Binary(String, Box<Term>, Box<Term>),
    Parentheses(Box<Term>),
    Complex(Box<Term>, Box<Term>),
    /// An array constructor.
    List(Vec<Term>),
    ImpliedDo(Vec<Term>, String, Box<Triplet>),
    /// Only as an argument.
    Triplet(Box<Triplet>),
    Star,
    /// With what it is.
    Other(&'static str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Triplet {
    pub first: Option<Term>,
    pub last: Option<Term>,
    pub step: Option<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub keyword: Option<String>,
    pub term: Term,
    pub text: String,
}

impl Term {
    /// A literal, whose characters are not kept.
    pub const STRING: Term = Term::Other("a character string");
    pub const NULL: Term = Term::Other("a null pointer");

    pub fn integer(value: impl ToString) -> Term {
        Term::Number(value.to_string(), None)
    }

    /// The name of the variable or component that this designator ends in.
    pub fn last_name(&self) -> Option<&str> {
        match self {
            Term::Name(name) | Term::Component(_, name) => Some(name),
            Term::Apply(base, ..) => base.last_name(),
            _ => None,
        }
    }

    /// The expressions directly within this one.
    pub fn parts(&self) -> Vec<&Term> {
        match self {
            Term::Apply(base, arguments, _) => {
                arguments.iter().map(|argument| &argument.term).chain([&**base]).collect()
            }
            Term::Component(a, _) | Term::Unary(_, a) | Term::Parentheses(a) => vec![a],
            Term::Binary(_, a, b) | Term::Complex(a, b) => vec![a, b],
            Term::List(items) | Term::ImpliedDo(items, ..) => items.iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.last_name() == Some(name) || self.parts().into_iter().any(|part| part.mentions(name))
    }
}
