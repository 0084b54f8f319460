//! Expressions. Rust's arithmetic operators build them, a number converts to a literal, and a string to a name.

use super::name::Name;
use region::BinaryOp;
use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expr {
    /// With its suffix.
    Int(i128, &'static str),
    String(String),
    /// A floating or character constant; or a type or an operator as the argument of a macro.
    Token(String),
    Name(Name),
    Prefix(&'static str, Box<Expr>),
    Increment(Name),
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// With an operator, such as `+=`.
    Assign(Option<BinaryOp>, Box<[Expr; 2]>),
    Select(Box<[Expr; 3]>),
    /// A selection that gives an end or the size of a set if the set exists. Its test has no effects and cannot fail.
    Bound(Box<[Expr; 3]>),
    Call(Box<Expr>, Vec<Expr>),
    Index(Box<[Expr; 2]>),
    /// With `.` or `->`.
    Member(Box<Expr>, &'static str, Name),
    /// Of a list, it is a compound literal.
    Cast(String, Box<Expr>),
    List(Vec<(Option<Name>, Expr)>),
}

/// Designated initialisers.
pub(crate) type Fields = Vec<(Name, Expr)>;

impl Expr {
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Expr::Int(..) | Expr::String(_) | Expr::Token(_) | Expr::Name(_) | Expr::Increment(_) => Vec::new(),
            Expr::Prefix(_, inner) | Expr::Member(inner, ..) | Expr::Cast(_, inner) => vec![inner],
            Expr::Binary(_, both) | Expr::Assign(_, both) | Expr::Index(both) => both.iter().collect(),
            Expr::Select(all) | Expr::Bound(all) => all.iter().collect(),
            Expr::Call(function, arguments) => [&**function].into_iter().chain(arguments).collect(),
            Expr::List(items) => items.iter().map(|item| &item.1).collect(),
        }
    }

    /// Those that are evaluated whenever it is.
    pub fn unconditional_operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Expr::Int(..) | Expr::String(_) | Expr::Token(_) | Expr::Name(_) | Expr::Increment(_) => Vec::new(),
            Expr::Prefix(_, inner) | Expr::Member(inner, ..) | Expr::Cast(_, inner) => vec![inner],
            Expr::Binary(BinaryOp::And | BinaryOp::Or, both) => vec![&mut both[0]],
            Expr::Binary(_, both) | Expr::Assign(_, both) | Expr::Index(both) => both.iter_mut().collect(),
            Expr::Select(all) | Expr::Bound(all) => vec![&mut all[0]],
            Expr::Call(_, arguments) => arguments.iter_mut().collect(),
            Expr::List(items) => items.iter_mut().map(|item| &mut item.1).collect(),
        }
    }

    pub fn walk<'e>(&'e self, visit: &mut dyn FnMut(&'e Expr)) {
        let mut pending = vec![self];
        while let Some(expr) = pending.pop() {
            visit(expr);
            pending.extend(expr.operands());
        }
    }

    /// The variables, functions and macros that it mentions.
    pub fn names(&self) -> BTreeSet<&Name> {
        let mut names = BTreeSet::new();
        self.walk(&mut |part| {
            if let Expr::Name(name) | Expr::Increment(name) = part {
                names.insert(name);
            }
        });
        names
    }

    pub fn as_int(&self) -> Option<i128> {
        if let Expr::Int(value, _) = self { Some(*value) } else { None }
    }
}

macro_rules! conversions {
    ($($($from:ty),+ => $convert:expr;)+) => {$($(
        impl From<$from> for Expr {
            fn from(value: $from) -> Expr {
                ($convert as fn($from) -> Expr)(value)
            }
        }
    )+)+};
}

conversions! {
    bool, u8, u32, u64, i32, i64 => |value| Expr::Int(value.into(), "");
    i128 => |value| Expr::Int(value, "");
    usize => |value| Expr::Int(value as i128, "");
    f64 => |value| Expr::Token(format!("{value:?}"));
    &str, String, &String, &Name => |name| Expr::Name(name.into());
    Name => Expr::Name;
    &Expr => Expr::clone;
}

macro_rules! operators {
    ($($op:ident $method:ident),+) => {$(
        operators!($op $method for Expr, &Expr, &Name);
    )+};
    ($op:ident $method:ident for $($left:ty),+) => {$(
        impl<Right: Into<Expr>> std::ops::$op<Right> for $left {
            type Output = Expr;
            fn $method(self, right: Right) -> Expr {
                binary(BinaryOp::$op, self, right)
            }
        }
    )+};
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor);

macro_rules! comparisons {
    ($($op:ident $function:ident),+) => {$(
        pub(crate) fn $function(left: impl Into<Expr>, right: impl Into<Expr>) -> Expr {
            binary(BinaryOp::$op, left, right)
        }
    )+};
}

comparisons!(Lt lt, Le le, Gt gt, Ge ge, Eq eq, Ne ne, And and, Or or);

/// A vector of expressions, each converted.
macro_rules! exprs {
    ($($item:expr),* $(,)?) => { vec![$($crate::c::Expr::from($item)),*] };
}

/// `call!(function, arguments...)`, each converted.
macro_rules! call {
    ($function:expr $(, $argument:expr)* $(,)?) => {
        $crate::c::Expr::Call(Box::new($function.into()), vec![$($crate::c::Expr::from($argument)),*])
    };
}

/// Pairs of a name and a value: [`Fields`], or constants to declare.
macro_rules! fields {
    ($($name:ident: $value:expr),* $(,)?) => {
        vec![$(($crate::c::Name::from(stringify!($name)), $crate::c::Expr::from($value))),*]
    };
}

pub(crate) use {call, exprs, fields};

pub(crate) fn name(name: impl Into<Name>) -> Expr {
    Expr::Name(name.into())
}

pub(crate) fn token(text: impl Into<String>) -> Expr {
    Expr::Token(text.into())
}

pub(crate) fn string(text: &str) -> Expr {
    Expr::String(text.into())
}

pub(crate) fn apply(function: impl Into<Expr>, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::Call(Box::new(function.into()), arguments.into_iter().collect())
}

pub(crate) fn binary(op: BinaryOp, left: impl Into<Expr>, right: impl Into<Expr>) -> Expr {
    Expr::Binary(op, Box::new([left.into(), right.into()]))
}

/// From left to right. It is zero if there are no `operands`.
pub(crate) fn chain(op: BinaryOp, operands: impl IntoIterator<Item = Expr>) -> Expr {
    operands.into_iter().reduce(|left, right| binary(op, left, right)).unwrap_or(0.into())
}

pub(crate) fn sum(terms: impl IntoIterator<Item = Expr>) -> Expr {
    chain(BinaryOp::Add, terms)
}

pub(crate) fn prefix(op: &'static str, operand: impl Into<Expr>) -> Expr {
    Expr::Prefix(op, Box::new(operand.into()))
}

pub(crate) fn not(operand: impl Into<Expr>) -> Expr {
    prefix("!", operand)
}

pub(crate) fn address(operand: impl Into<Expr>) -> Expr {
    prefix("&", operand)
}

pub(crate) fn select(test: impl Into<Expr>, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
    Expr::Select(Box::new([test.into(), then.into(), otherwise.into()]))
}

pub(crate) fn assign(target: impl Into<Expr>, value: impl Into<Expr>) -> Expr {
    Expr::Assign(None, Box::new([target.into(), value.into()]))
}

/// `target op= value`.
pub(crate) fn update(op: BinaryOp, target: impl Into<Expr>, value: impl Into<Expr>) -> Expr {
    Expr::Assign(Some(op), Box::new([target.into(), value.into()]))
}

pub(crate) fn advance(counter: impl Into<Expr>, step: impl Into<Expr>) -> Expr {
    match (counter.into(), step.into()) {
        (Expr::Name(counter), Expr::Int(1, _)) => Expr::Increment(counter),
        (counter, step) => update(BinaryOp::Add, counter, step),
    }
}

pub(crate) fn item(array: impl Into<Expr>, index: impl Into<Expr>) -> Expr {
    Expr::Index(Box::new([array.into(), index.into()]))
}

pub(crate) fn dot(record: impl Into<Expr>, field: impl Into<Name>) -> Expr {
    Expr::Member(Box::new(record.into()), ".", field.into())
}

pub(crate) fn arrow(pointer: impl Into<Expr>, field: impl Into<Name>) -> Expr {
    Expr::Member(Box::new(pointer.into()), "->", field.into())
}

pub(crate) fn cast(ty: impl Into<String>, value: impl Into<Expr>) -> Expr {
    Expr::Cast(ty.into(), Box::new(value.into()))
}

pub(crate) fn list<T: Into<Expr>>(items: impl IntoIterator<Item = T>) -> Expr {
    Expr::List(items.into_iter().map(|item| (None, item.into())).collect())
}

pub(crate) fn record(fields: Fields) -> Expr {
    Expr::List(fields.into_iter().map(|(name, value)| (Some(name), value)).collect())
}

/// A pointer to these values, or null if there are none.
pub(crate) fn array_of(element: &str, values: Vec<Expr>) -> Expr {
    if values.is_empty() { "NULL".into() } else { cast(format!("{element}[]"), list(values)) }
}
